<?xml version="1.0"?>
<!-- Each finger is a parallelogram. The right one is the left one turned half round z. model.yaml adds the pads. -->
<robot name="robotiq_2f85">
  <material name="black"><color rgba="0.1 0.1 0.1 1"/></material>
  <material name="grey"><color rgba="0.4 0.4 0.4 1"/></material>

  <link name="gripper">
    <visual><geometry><mesh filename="meshes/palm.stl"/></geometry><material name="black"/></visual>
  </link>
  <link name="left_outer_knuckle">
    <visual><geometry><mesh filename="meshes/outer_knuckle.stl"/></geometry><material name="grey"/></visual>
    <visual><origin xyz="0 0.0315 -0.0041"/><geometry><mesh filename="meshes/outer_finger.stl"/></geometry><material name="black"/></visual>
  </link>
  <link name="left_inner_knuckle">
    <visual><geometry><mesh filename="meshes/inner_knuckle.stl"/></geometry><material name="black"/></visual>
  </link>
  <link name="left_finger">
    <visual><geometry><mesh filename="meshes/inner_finger.stl"/></geometry><material name="black"/></visual>
  </link>
  <link name="right_outer_knuckle">
    <visual><geometry><mesh filename="meshes/outer_knuckle.stl"/></geometry><material name="grey"/></visual>
    <visual><origin xyz="0 0.0315 -0.0041"/><geometry><mesh filename="meshes/outer_finger.stl"/></geometry><material name="black"/></visual>
  </link>
  <link name="right_inner_knuckle">
    <visual><geometry><mesh filename="meshes/inner_knuckle.stl"/></geometry><material name="black"/></visual>
  </link>
  <link name="right_finger">
    <visual><geometry><mesh filename="meshes/inner_finger.stl"/></geometry><material name="black"/></visual>
  </link>

  <joint name="finger_joint" type="revolute">
    <parent link="gripper"/><child link="left_outer_knuckle"/>
    <origin xyz="0 0.0306 0.0549"/><axis xyz="1 0 0"/>
    <limit lower="0" upper="0.80115" effort="5" velocity="2"/>
  </joint>
  <joint name="left_inner_knuckle_joint" type="revolute">
    <parent link="gripper"/><child link="left_inner_knuckle"/>
    <origin xyz="0 0.0127 0.06142"/><axis xyz="1 0 0"/>
    <limit lower="0" upper="0.80115" effort="5" velocity="2"/>
    <mimic joint="finger_joint"/>
  </joint>
  <joint name="left_finger_joint" type="revolute">
    <parent link="left_outer_knuckle"/><child link="left_finger"/>
    <origin xyz="0 0.03712 0.04346"/><axis xyz="-1 0 0"/>
    <limit lower="0" upper="0.80115" effort="5" velocity="2"/>
    <mimic joint="finger_joint"/>
  </joint>
  <joint name="right_outer_knuckle_joint" type="revolute">
    <parent link="gripper"/><child link="right_outer_knuckle"/>
    <origin xyz="0 -0.0306 0.0549" rpy="0 0 3.14159265359"/><axis xyz="1 0 0"/>
    <limit lower="0" upper="0.80115" effort="5" velocity="2"/>
    <mimic joint="finger_joint"/>
  </joint>
  <joint name="right_inner_knuckle_joint" type="revolute">
    <parent link="gripper"/><child link="right_inner_knuckle"/>
    <origin xyz="0 -0.0127 0.06142" rpy="0 0 3.14159265359"/><axis xyz="1 0 0"/>
    <limit lower="0" upper="0.80115" effort="5" velocity="2"/>
    <mimic joint="finger_joint"/>
  </joint>
  <joint name="right_finger_joint" type="revolute">
    <parent link="right_outer_knuckle"/><child link="right_finger"/>
    <origin xyz="0 0.03712 0.04346"/><axis xyz="-1 0 0"/>
    <limit lower="0" upper="0.80115" effort="5" velocity="2"/>
    <mimic joint="finger_joint"/>
  </joint>
</robot>
