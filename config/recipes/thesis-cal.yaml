# The calibrated camera pose, which is the cell file's.
base: thesis
