# The emulated world as it really is. For scoring only: no node of the control path reads it.
std_msgs/Header header
bool all_emulated       # no real device takes part, so this is the whole truth
float64[] scene         # as in grasp_sim.world.scene
float64[3] half_size_m  # of the cube
float64[] contents      # of a tray, as in grasp_sim.tasks.bin.objects
string halt             # empty, joint_limit, table, object or tray
bool lifted             # by the rule of grasp_core.tasks.success, and not dropped or set down since
uint8 objects_lifted    # how many hang in that grip; 0 unless lifted
# Since the objects were placed:
bool left_table
bool bottom_contact
bool inside_contact
bool outside_contact
float64 seconds_between_fingers
float64 seconds_grasped
