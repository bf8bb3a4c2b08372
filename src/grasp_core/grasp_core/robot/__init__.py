"""The arm and the gripper: their data, their kinematics, and how they follow a command."""
