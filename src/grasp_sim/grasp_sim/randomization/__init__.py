"""Domain randomisation: the physics and the appearance that each episode samples."""
