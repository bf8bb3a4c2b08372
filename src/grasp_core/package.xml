<?xml version="1.0"?>
<package format="3">
  <name>grasp_core</name>
  <version>0.1.0</version>
  <description>The cell, kinematics, motion limits, observations and policy files, free of ROS</description>
  <maintainer email="maintainers@grasp.example">The grasp maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-mujoco-pip</exec_depend>
  <exec_depend>python3-numba-pip</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-opencv-headless-pip</exec_depend>
  <exec_depend>python3-pydantic-pip</exec_depend>
  <exec_depend>python3-ruamel.yaml</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-psutil</exec_depend>
  <exec_depend>python3-charset-normalizer-pip</exec_depend>
  <exec_depend>python3-torch-pip</exec_depend>
  <exec_depend>python3-rosbags-pip</exec_depend>
  <exec_depend>python3-safetensors-pip</exec_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
