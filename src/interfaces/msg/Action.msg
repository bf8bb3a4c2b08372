# One decision of a policy. The stamp is that of the image it was made from.
std_msgs/Header header
geometry_msgs/Vector3 move  # of the grip point, m, base frame
geometry_msgs/Vector3 turn  # rotation vector, rad, base frame
bool close
bool terminate              # the policy ends the episode
bool no_object              # the policy sees nothing to pick up
float32[] state             # what the policy saw beside the image, as policy.json names it
