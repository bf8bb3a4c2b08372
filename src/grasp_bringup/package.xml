<?xml version="1.0"?>
<package format="3">
  <name>grasp_bringup</name>
  <version>0.1.0</version>
  <description>The node graph and its launch files</description>
  <maintainer email="maintainers@grasp.example">The grasp maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>grasp_core</exec_depend>
  <exec_depend>grasp_ros</exec_depend>
  <exec_depend>grasp_description</exec_depend>
  <exec_depend>grasp_emulator</exec_depend>
  <exec_depend>sim_twin</exec_depend>
  <exec_depend>policy_server</exec_depend>
  <exec_depend>gripper_driver</exec_depend>
  <exec_depend>zivid_bridge</exec_depend>
  <exec_depend>iiwa_bridge</exec_depend>
  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>robot_state_publisher</exec_depend>
  <exec_depend>grasp_sim</exec_depend>
  <!-- Only for the order of colcon test: training must not run beside the real-time tests. -->
  <exec_depend>grasp_learn</exec_depend>
  <exec_depend>python3-pydantic-pip</exec_depend>
  <exec_depend>grasp_operator</exec_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
