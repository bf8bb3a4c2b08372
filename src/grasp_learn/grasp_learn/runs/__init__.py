"""A training run: its recipe, folder, checkpoints and log; and sweeps of many."""
