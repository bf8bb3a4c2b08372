# The emulated world as it really is. For scoring only: no node of the control path reads it.
std_msgs/Header header
bool all_emulated       # no real device takes part, so this is the whole truth
float64[15] scene       # as in grasp_sim.scene
float64[3] half_size_m
string halt             # empty, joint_limit, table or object
# Since the cube was placed:
bool lifted
bool left_table
bool bottom_contact
bool inside_contact
bool outside_contact
float64 seconds_between_fingers
float64 seconds_grasped
