# The state machine of sim_twin, and its heartbeat.
std_msgs/Header header
string phase      # idle, homing, running, holding or fault
string reason
bool ready        # every device answers and there is no fault
uint32 resets     # a change tells iiwa_bridge to clear its own fault
uint32 episode    # counts from 1
uint32 decisions  # in this episode
string outcome    # empty while the episode runs, then lifted, timeout, no_object, gave_up, stopped or fault
float32 rate_hz   # of this episode's decisions
