# The measured cell, as a policy may know it.
std_msgs/Header header
float64[7] joints  # rad
GripperState gripper
