<?xml version="1.0"?>
<!-- The right finger is the left one turned half round z. model.yaml adds the pads. -->
<robot name="franka_hand">
  <material name="white"><color rgba="0.92 0.92 0.92 1"/></material>
  <material name="grey"><color rgba="0.4 0.4 0.4 1"/></material>

  <link name="gripper">
    <visual><geometry><mesh filename="meshes/gripper_white.stl"/></geometry><material name="white"/></visual>
  </link>
  <link name="left_finger">
    <visual><geometry><mesh filename="meshes/left_finger_grey.stl"/></geometry><material name="grey"/></visual>
  </link>
  <link name="right_finger">
    <visual><geometry><mesh filename="meshes/left_finger_grey.stl"/></geometry><material name="grey"/></visual>
  </link>

  <joint name="panda_finger_joint1" type="prismatic">
    <parent link="gripper"/><child link="left_finger"/>
    <origin xyz="0 0 0.0584"/><axis xyz="0 1 0"/>
    <limit lower="0" upper="0.04" effort="70" velocity="0.05"/>
  </joint>
  <joint name="panda_finger_joint2" type="prismatic">
    <parent link="gripper"/><child link="right_finger"/>
    <origin xyz="0 0 0.0584" rpy="0 0 3.14159265359"/><axis xyz="0 1 0"/>
    <limit lower="0" upper="0.04" effort="70" velocity="0.05"/>
    <mimic joint="panda_finger_joint1"/>
  </joint>
</robot>
