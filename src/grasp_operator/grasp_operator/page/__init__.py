"""The operator page: a panel of our own beside viser's 3D view, both served on one port."""
