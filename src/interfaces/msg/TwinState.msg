# The measured cell, as a policy may know it.
std_msgs/Header header
float64[] joints  # rad, base first
GripperState gripper
