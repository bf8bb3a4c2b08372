"""Drives a gripper over Modbus RTU or through the GripperCommand action."""

from grasp_ros.start import starter

main = starter("gripper_driver.node:GripperDriver")
