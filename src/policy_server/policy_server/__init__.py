"""Runs a policy folder on camera images."""

from grasp_ros.start import starter

main = starter("policy_server.node:PolicyServer")
