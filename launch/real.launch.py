"""The whole graph on hardware. Nothing moves until /sim_twin/start or /sim_twin/home is called."""

from launch import LaunchDescription

from grasp_bringup.launch_actions import describe


def generate_launch_description() -> LaunchDescription:
    return describe("real")
