"""Drives a Robotiq 2F-85 over Modbus RTU."""

from grasp_ros.start import starter

main = starter("gripper_driver.node:GripperDriver")
