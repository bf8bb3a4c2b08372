"""The cell, kinematics, motion limits, observations and policy files, free of ROS."""
