"""The simulated cell: its state, its objects, and how its devices behave."""
