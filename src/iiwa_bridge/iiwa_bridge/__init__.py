"""Talks to the Sunrise cabinet and checks every command."""

from grasp_ros.start import starter

main = starter("iiwa_bridge.node:IiwaBridge")
