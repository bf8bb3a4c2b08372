<?xml version="1.0"?>
<!-- The ROS wheels lack control_msgs, so ./dev builds this part of it there, and only there.
     The names and fields are the wire format of github.com/ros-controls/control_msgs, which is
     by Stuart Glaser and the ros2_control maintainers, under BSD-3-Clause. -->
<package format="3">
  <name>control_msgs</name>
  <version>0.1.0</version>
  <description>The GripperCommand action of control_msgs, for a ROS that lacks that package</description>
  <maintainer email="maintainers@grasp.example">The grasp maintainers</maintainer>
  <license>BSD-3-Clause</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
  <depend>action_msgs</depend>
  <exec_depend>rosidl_default_runtime</exec_depend>
  <member_of_group>rosidl_interface_packages</member_of_group>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
