# Colour and depth around the tray and the drop zone, for the twin's heightmaps.
std_msgs/Header header  # when it was triggered
uint8[] colour_jpeg
uint8[] depth_png       # 16 bits, in 0.1 mm; 0 for a hole
