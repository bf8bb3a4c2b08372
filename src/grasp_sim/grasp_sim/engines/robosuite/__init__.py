"""The `robosuite` engine: the simulator of the published work."""
