"""Triggers the Zivid ROS driver and makes the image that a policy sees."""
