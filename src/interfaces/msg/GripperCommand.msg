uint8 OPEN=0
uint8 CLOSE=1
uint8 GRIP_AGAIN=2  # the only way to learn whether an object is still held
uint8 ACTIVATE=3    # sweeps the whole stroke and drops whatever is held

std_msgs/Header header
uint8 command
float64 opening_m   # the gap at which CLOSE stops if it meets nothing
