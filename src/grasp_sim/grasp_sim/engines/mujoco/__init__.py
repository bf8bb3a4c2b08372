"""The `mujoco` engine, which training uses on a CPU."""
