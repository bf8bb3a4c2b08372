"""Triggers the Zivid ROS driver and makes the image that a policy sees."""

from grasp_ros.start import starter

main = starter("zivid_bridge.node:ZividBridge")
