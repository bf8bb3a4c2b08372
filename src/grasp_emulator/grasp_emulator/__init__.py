"""Plays the arm, gripper and camera at the wire, around one simulated world."""

from grasp_ros.start import starter

main = starter("grasp_emulator.node:Emulator")
camera_main = starter("grasp_emulator.driver:CameraDriver")
