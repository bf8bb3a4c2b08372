"""Plays the arm, gripper and camera at the wire, around one simulated world."""
