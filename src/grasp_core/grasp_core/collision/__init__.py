"""What stands in the cell, as stated and as measured, and whether a motion clears it."""
