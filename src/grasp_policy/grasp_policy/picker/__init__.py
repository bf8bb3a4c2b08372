"""The bin picker: it finds grasps in a heightmap by geometry, and ranks them."""
