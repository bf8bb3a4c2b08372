# The picker's answer to the heightmap of that stamp.
std_msgs/Header header
float64[] records  # as in grasp_core.tasks.proposals, the best first
