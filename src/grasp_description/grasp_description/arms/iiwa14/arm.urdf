<?xml version="1.0"?>
<!-- Lengths and limits are the data sheet's. Link 7's origin is the centre of the wrist. Masses and inertias are rough. -->
<robot name="iiwa14">
  <material name="silver"><color rgba="0.72 0.73 0.75 1"/></material>
  <material name="orange"><color rgba="1 0.424 0.039 1"/></material>
  <material name="grey"><color rgba="0.4 0.4 0.4 1"/></material>

  <link name="base_link">
    <inertial><mass value="5"/><inertia ixx="0.05" iyy="0.05" izz="0.05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><geometry><mesh filename="meshes/base_link_silver.stl"/></geometry><material name="silver"/></visual>
  </link>
  <link name="link_1">
    <inertial><mass value="4"/><inertia ixx="0.04" iyy="0.04" izz="0.04" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><geometry><mesh filename="meshes/link_1_silver.stl"/></geometry><material name="silver"/></visual>
  </link>
  <link name="link_2">
    <inertial><mass value="4"/><inertia ixx="0.04" iyy="0.04" izz="0.04" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><geometry><mesh filename="meshes/link_2_orange.stl"/></geometry><material name="orange"/></visual>
    <visual><geometry><mesh filename="meshes/link_2_silver.stl"/></geometry><material name="silver"/></visual>
  </link>
  <link name="link_3">
    <inertial><mass value="3"/><inertia ixx="0.03" iyy="0.03" izz="0.03" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><geometry><mesh filename="meshes/link_3_grey.stl"/></geometry><material name="grey"/></visual>
    <visual><geometry><mesh filename="meshes/link_3_silver.stl"/></geometry><material name="silver"/></visual>
  </link>
  <link name="link_4">
    <inertial><mass value="2.7"/><inertia ixx="0.027" iyy="0.027" izz="0.027" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><geometry><mesh filename="meshes/link_4_orange.stl"/></geometry><material name="orange"/></visual>
    <visual><geometry><mesh filename="meshes/link_4_silver.stl"/></geometry><material name="silver"/></visual>
  </link>
  <link name="link_5">
    <inertial><mass value="1.7"/><inertia ixx="0.017" iyy="0.017" izz="0.017" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><geometry><mesh filename="meshes/link_5_grey.stl"/></geometry><material name="grey"/></visual>
    <visual><geometry><mesh filename="meshes/link_5_silver.stl"/></geometry><material name="silver"/></visual>
  </link>
  <link name="link_6">
    <inertial><mass value="1.8"/><inertia ixx="0.018" iyy="0.018" izz="0.018" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><geometry><mesh filename="meshes/link_6_orange.stl"/></geometry><material name="orange"/></visual>
    <visual><geometry><mesh filename="meshes/link_6_silver.stl"/></geometry><material name="silver"/></visual>
  </link>
  <link name="link_7">
    <inertial><mass value="1"/><inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><geometry><mesh filename="meshes/link_7_silver.stl"/></geometry><material name="silver"/></visual>
  </link>
  <link name="flange"/>

  <joint name="lbr_A1" type="revolute">
    <parent link="base_link"/><child link="link_1"/>
    <origin xyz="0 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-2.9670597" upper="2.9670597" effort="320" velocity="1.4835299"/>
  </joint>
  <joint name="lbr_A2" type="revolute">
    <parent link="link_1"/><child link="link_2"/>
    <origin xyz="0 0 0.36"/><axis xyz="0 1 0"/>
    <limit lower="-2.0943951" upper="2.0943951" effort="320" velocity="1.4835299"/>
  </joint>
  <joint name="lbr_A3" type="revolute">
    <parent link="link_2"/><child link="link_3"/>
    <origin xyz="0 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-2.9670597" upper="2.9670597" effort="176" velocity="1.7453293"/>
  </joint>
  <joint name="lbr_A4" type="revolute">
    <parent link="link_3"/><child link="link_4"/>
    <origin xyz="0 0 0.42"/><axis xyz="0 -1 0"/>
    <limit lower="-2.0943951" upper="2.0943951" effort="176" velocity="1.3089969"/>
  </joint>
  <joint name="lbr_A5" type="revolute">
    <parent link="link_4"/><child link="link_5"/>
    <origin xyz="0 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-2.9670597" upper="2.9670597" effort="110" velocity="2.268928"/>
  </joint>
  <joint name="lbr_A6" type="revolute">
    <parent link="link_5"/><child link="link_6"/>
    <origin xyz="0 0 0.4"/><axis xyz="0 1 0"/>
    <limit lower="-2.0943951" upper="2.0943951" effort="40" velocity="2.3561945"/>
  </joint>
  <joint name="lbr_A7" type="revolute">
    <parent link="link_6"/><child link="link_7"/>
    <origin xyz="0 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-3.0543262" upper="3.0543262" effort="40" velocity="2.3561945"/>
  </joint>
  <joint name="flange_joint" type="fixed">
    <parent link="link_7"/><child link="flange"/>
    <origin xyz="0 0 0.126"/>
  </joint>
</robot>
