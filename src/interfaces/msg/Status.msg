# The state machine of sim_twin, and its heartbeat.
std_msgs/Header header
string phase      # idle, homing, running, holding or fault
string reason     # a sentence for people; programs read the other fields
bool ready        # every device answers and there is no fault
uint32 resets     # a change tells the bridges to clear their own faults
uint32 stops      # counts the calls of stop, in any phase
uint32 episode    # counts from 1
uint32 decisions  # in this episode
string outcome    # empty while the episode runs, then lifted, missed, timeout, no_object, gave_up, stopped or fault
float32 rate_hz   # of this episode's decisions
bool holding      # the gripper reports an object between its fingers
bool wants_images # the camera captures only while this is set
string[] accepted # the commands that would not be refused now

bool is_picker        # the next fields are then in use
uint32 picked         # lifts since the newest empty_bin
string bin_outcome    # empty while that runs, then emptied, gave_up, stopped or fault
string[] leftovers    # why each thing that it has given up on is still in the bin
float64[] leftovers_m # their x and y
float64[] grasp_pose  # 4×4, by rows, of the closed fingertips at its newest choice; or empty
float64 grasp_opening_m

bool waiting_for_step
float64[] next_joints  # rad: where step will send the arm; empty unless waiting_for_step
string next_grip       # what step will make the gripper do: open, close, or empty for nothing
