<?xml version="1.0"?>
<package format="3">
  <name>gripper_driver</name>
  <version>0.1.0</version>
  <description>Drives a gripper over Modbus RTU or through the GripperCommand action</description>
  <maintainer email="maintainers@grasp.example">The grasp maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>rclpy</exec_depend>
  <exec_depend>grasp_core</exec_depend>
  <exec_depend>grasp_ros</exec_depend>
  <exec_depend>grasp_interfaces</exec_depend>
  <exec_depend>action_msgs</exec_depend>
  <exec_depend>control_msgs</exec_depend>
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>python3-serial</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pymodbus-pip</exec_depend>
  <test_depend>grasp_emulator</test_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
