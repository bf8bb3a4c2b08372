"""Meshes of the arm and gripper, and the URDF of a cell."""
