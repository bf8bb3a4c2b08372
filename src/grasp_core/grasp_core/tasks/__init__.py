"""What each task asks of a cell, and when its episodes end and succeed."""
