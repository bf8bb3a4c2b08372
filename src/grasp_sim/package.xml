<?xml version="1.0"?>
<package format="3">
  <name>grasp_sim</name>
  <version>0.1.0</version>
  <description>Batched simulation of the cell, with Gymnasium environments</description>
  <maintainer email="maintainers@grasp.example">The grasp maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>grasp_core</exec_depend>
  <exec_depend>grasp_description</exec_depend>
  <exec_depend>python3-gymnasium-pip</exec_depend>
  <exec_depend>python3-imageio-ffmpeg-pip</exec_depend>
  <exec_depend>python3-loky-pip</exec_depend>
  <exec_depend>python3-mujoco-pip</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv-headless-pip</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-pydantic-pip</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
