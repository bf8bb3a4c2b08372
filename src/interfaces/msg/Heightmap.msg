# The bin from above, as in grasp_core.collision.heightmap. The stamp is that of its capture.
std_msgs/Header header
float64 x_m           # of the first cell's outer corner
float64 y_m
float64[10] bin       # the fields of BinModel
uint8[] surface_png   # 16 bits, in 0.1 mm from a metre under the base frame's origin
uint8[] clearance_png
uint8[] kinds_png
