std_msgs/Header header
builtin_interfaces/Time last_command  # the stamp of the newest command that was taken up
bool activated
bool closing  # the last command was to close, wholly or in part
bool holding  # it stopped on something; stays true after a drop until it grips again
bool moving
float64 opening_m
