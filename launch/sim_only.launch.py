"""The whole graph on emulated devices; arm:=, gripper:= or camera:=real swaps one in."""

from launch import LaunchDescription

from grasp_bringup.launch_actions import describe


def generate_launch_description() -> LaunchDescription:
    return describe("sim_only")
