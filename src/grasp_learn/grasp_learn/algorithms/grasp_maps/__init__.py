"""Method `maps`: supervised maps of the grasps in a tray."""
