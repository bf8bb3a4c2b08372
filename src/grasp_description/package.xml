<?xml version="1.0"?>
<package format="3">
  <name>grasp_description</name>
  <version>0.1.0</version>
  <description>Meshes of the arm and gripper, and the URDF of a cell</description>
  <maintainer email="maintainers@grasp.example">The grasp maintainers</maintainer>
  <license>Apache-2.0</license>
  <license>MIT</license>

  <exec_depend>grasp_core</exec_depend>
  <exec_depend>python3-collada</exec_depend>
  <exec_depend>python3-fast-simplification-pip</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-platformdirs</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-trimesh-pip</exec_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
