<?xml version="1.0"?>
<package format="3">
  <name>grasp_operator</name>
  <version>0.1.0</version>
  <description>The operator page, markers for rviz2, and the recorder</description>
  <maintainer email="maintainers@grasp.example">The grasp maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>grasp_core</exec_depend>
  <exec_depend>grasp_description</exec_depend>
  <exec_depend>grasp_interfaces</exec_depend>
  <exec_depend>grasp_ros</exec_depend>
  <exec_depend>grasp_sim</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv-headless-pip</exec_depend>
  <exec_depend>python3-pydantic-pip</exec_depend>
  <exec_depend>python3-rosbags-pip</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-viser-pip</exec_depend>
  <exec_depend>python3-websockets-pip</exec_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
