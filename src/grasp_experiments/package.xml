<?xml version="1.0"?>
<package format="3">
  <name>grasp_experiments</name>
  <version>0.1.0</version>
  <description>Trials, the calibration tour, diagnostics and fine-tuning on a graph</description>
  <maintainer email="maintainers@grasp.example">The grasp maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>grasp_bringup</exec_depend>
  <exec_depend>grasp_core</exec_depend>
  <exec_depend>grasp_interfaces</exec_depend>
  <exec_depend>grasp_learn</exec_depend>
  <exec_depend>grasp_operator</exec_depend>
  <exec_depend>grasp_ros</exec_depend>
  <exec_depend>grasp_sim</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-pydantic-pip</exec_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
