"""Talks to the arm, through sunrisedds or ros2_control, and checks every command."""

from grasp_ros.start import starter

main = starter("iiwa_bridge.node:IiwaBridge")
