"""The node graph, its launch files and trials."""
