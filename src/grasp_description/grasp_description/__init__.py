"""The shipped arms, grippers and objects, and the shapes and URDF of a cell."""
