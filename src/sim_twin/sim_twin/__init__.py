"""Follows the measured arm, turns actions into joint targets and runs episodes."""

from grasp_ros.start import starter

main = starter("sim_twin.node:SimTwin")
