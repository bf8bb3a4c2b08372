<?xml version="1.0"?>
<package format="3">
  <name>grasp_emulator</name>
  <version>0.1.0</version>
  <description>Plays the arm, gripper and camera at the wire, around one simulated world</description>
  <maintainer email="maintainers@grasp.example">The grasp maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>rclpy</exec_depend>
  <exec_depend>grasp_core</exec_depend>
  <exec_depend>grasp_ros</exec_depend>
  <exec_depend>grasp_interfaces</exec_depend>
  <exec_depend>grasp_sim</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>control_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>grasp_description</exec_depend>
  <exec_depend>trajectory_msgs</exec_depend>
  <exec_depend>python3-cyclonedds-pip</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv-headless-pip</exec_depend>
  <exec_depend>python3-pymodbus-pip</exec_depend>
  <test_depend>sunrisedds_interfaces</test_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
