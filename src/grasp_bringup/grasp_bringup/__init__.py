"""Describes the node graph, and launches it."""
