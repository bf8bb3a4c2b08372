<?xml version="1.0"?>
<package format="3">
  <name>grasp_policy</name>
  <version>0.1.0</version>
  <description>The neural networks that a policy can have</description>
  <maintainer email="maintainers@grasp.example">The grasp maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>grasp_core</exec_depend>
  <exec_depend>grasp_description</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-torch-pip</exec_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
