"""Drives a Robotiq 2F-85 or 2F-140 over Modbus RTU."""

from grasp_ros.start import starter

main = starter("gripper_driver.node:GripperDriver")
