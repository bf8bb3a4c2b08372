"""The `warp` engine, which training uses on a GPU."""
