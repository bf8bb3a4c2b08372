"""Runs a policy folder on camera images."""
