# The cabinet neither fills nor reads the header.
std_msgs/Header header
JointQuantity position
