"""Hand-eye calibration. Poses are (4, 4) in metres, and `a_to_b` is frame a as seen in frame b."""
