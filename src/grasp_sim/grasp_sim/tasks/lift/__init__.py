"""The lift task: one cube on a table."""
