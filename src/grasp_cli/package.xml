<?xml version="1.0"?>
<package format="3">
  <name>grasp_cli</name>
  <version>0.1.0</version>
  <description>The grasp command and its reports</description>
  <maintainer email="maintainers@grasp.example">The grasp maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>grasp_core</exec_depend>
  <exec_depend>grasp_sim</exec_depend>
  <exec_depend>grasp_learn</exec_depend>
  <exec_depend>grasp_bringup</exec_depend>
  <exec_depend>python3-jinja2</exec_depend>
  <exec_depend>python3-matplotlib</exec_depend>
  <exec_depend>python3-gymnasium-pip</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv-headless-pip</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-psutil</exec_depend>
  <exec_depend>python3-tensorboard-pip</exec_depend>
  <exec_depend>grasp_experiments</exec_depend>
  <exec_depend>grasp_ros</exec_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
