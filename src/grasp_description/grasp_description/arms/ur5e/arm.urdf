<?xml version="1.0"?>
<!-- Lengths are Universal Robots' nominal ones. As in ROS, base_link is the controller's base frame turned half round z. Masses and inertias are rough. -->
<robot name="ur5e">
  <material name="grey"><color rgba="0.4 0.4 0.4 1"/></material>
  <material name="blue"><color rgba="0.49 0.678 0.8 1"/></material>
  <material name="silver"><color rgba="0.72 0.73 0.75 1"/></material>

  <link name="base_link">
    <inertial><mass value="4"/><inertia ixx="0.04" iyy="0.04" izz="0.04" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><geometry><mesh filename="meshes/base_link_grey.stl"/></geometry><material name="grey"/></visual>
  </link>
  <link name="shoulder_link">
    <inertial><mass value="3.7"/><inertia ixx="0.037" iyy="0.037" izz="0.037" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><geometry><mesh filename="meshes/shoulder_link_blue.stl"/></geometry><material name="blue"/></visual>
    <visual><geometry><mesh filename="meshes/shoulder_link_grey.stl"/></geometry><material name="grey"/></visual>
  </link>
  <link name="upper_arm_link">
    <inertial><mass value="8.4"/><inertia ixx="0.084" iyy="0.084" izz="0.084" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><geometry><mesh filename="meshes/upper_arm_link_blue1.stl"/></geometry><material name="blue"/></visual>
    <visual><geometry><mesh filename="meshes/upper_arm_link_blue2.stl"/></geometry><material name="blue"/></visual>
    <visual><geometry><mesh filename="meshes/upper_arm_link_grey1.stl"/></geometry><material name="grey"/></visual>
    <visual><geometry><mesh filename="meshes/upper_arm_link_grey2.stl"/></geometry><material name="grey"/></visual>
    <visual><geometry><mesh filename="meshes/upper_arm_link_silver.stl"/></geometry><material name="silver"/></visual>
  </link>
  <link name="forearm_link">
    <inertial><mass value="2.3"/><inertia ixx="0.023" iyy="0.023" izz="0.023" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><geometry><mesh filename="meshes/forearm_link_blue.stl"/></geometry><material name="blue"/></visual>
    <visual><geometry><mesh filename="meshes/forearm_link_grey1.stl"/></geometry><material name="grey"/></visual>
    <visual><geometry><mesh filename="meshes/forearm_link_grey2.stl"/></geometry><material name="grey"/></visual>
    <visual><geometry><mesh filename="meshes/forearm_link_silver.stl"/></geometry><material name="silver"/></visual>
  </link>
  <link name="wrist_1_link">
    <inertial><mass value="1.2"/><inertia ixx="0.012" iyy="0.012" izz="0.012" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><geometry><mesh filename="meshes/wrist_1_link_blue.stl"/></geometry><material name="blue"/></visual>
    <visual><geometry><mesh filename="meshes/wrist_1_link_grey.stl"/></geometry><material name="grey"/></visual>
  </link>
  <link name="wrist_2_link">
    <inertial><mass value="1.2"/><inertia ixx="0.012" iyy="0.012" izz="0.012" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><geometry><mesh filename="meshes/wrist_2_link_blue.stl"/></geometry><material name="blue"/></visual>
    <visual><geometry><mesh filename="meshes/wrist_2_link_grey.stl"/></geometry><material name="grey"/></visual>
  </link>
  <link name="wrist_3_link">
    <inertial><mass value="0.2"/><inertia ixx="0.002" iyy="0.002" izz="0.002" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><geometry><mesh filename="meshes/wrist_3_link_silver.stl"/></geometry><material name="silver"/></visual>
  </link>
  <link name="tool0"/>

  <joint name="shoulder_pan_joint" type="revolute">
    <parent link="base_link"/><child link="shoulder_link"/>
    <origin xyz="0 0 0.1625" rpy="0 0 3.14159265359"/><axis xyz="0 0 1"/>
    <limit lower="-6.2831853" upper="6.2831853" effort="150" velocity="3.1415927"/>
  </joint>
  <joint name="shoulder_lift_joint" type="revolute">
    <parent link="shoulder_link"/><child link="upper_arm_link"/>
    <origin xyz="0 0 0" rpy="1.57079632679 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-6.2831853" upper="6.2831853" effort="150" velocity="3.1415927"/>
  </joint>
  <joint name="elbow_joint" type="revolute">
    <parent link="upper_arm_link"/><child link="forearm_link"/>
    <origin xyz="-0.425 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-3.1415927" upper="3.1415927" effort="150" velocity="3.1415927"/>
  </joint>
  <joint name="wrist_1_joint" type="revolute">
    <parent link="forearm_link"/><child link="wrist_1_link"/>
    <origin xyz="-0.3922 0 0.1333"/><axis xyz="0 0 1"/>
    <limit lower="-6.2831853" upper="6.2831853" effort="28" velocity="3.1415927"/>
  </joint>
  <joint name="wrist_2_joint" type="revolute">
    <parent link="wrist_1_link"/><child link="wrist_2_link"/>
    <origin xyz="0 -0.0997 0" rpy="1.57079632679 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-6.2831853" upper="6.2831853" effort="28" velocity="3.1415927"/>
  </joint>
  <joint name="wrist_3_joint" type="revolute">
    <parent link="wrist_2_link"/><child link="wrist_3_link"/>
    <origin xyz="0 0.0996 0" rpy="-1.57079632679 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-6.2831853" upper="6.2831853" effort="28" velocity="3.1415927"/>
  </joint>
  <joint name="tool0_joint" type="fixed">
    <parent link="wrist_3_link"/><child link="tool0"/>
    <origin xyz="0 0 0"/>
  </joint>
</robot>
