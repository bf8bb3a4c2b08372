"""Follows the measured arm, turns actions into joint targets and runs episodes."""
