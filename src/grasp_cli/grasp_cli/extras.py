"""Which extra of the wheel, or the ROS 2 workspace, brings a module."""

EXTRAS = {
    "stable_baselines3": "sb3",
    "robosuite": "robosuite",
    **dict.fromkeys(("pybullet", "ruckig"), "examiner"),
    "wandb": "wandb",
    "ray": "ray",
    **dict.fromkeys(("mujoco_warp", "warp"), "warp"),
    "coacd": "meshes",
    **dict.fromkeys(("onnx", "onnxscript", "onnxruntime"), "onnx"),
}
FOR_THE_GRAPH = (
    *("rclpy", "ament_index_python", "pymodbus", "cyclonedds"),
    *("grasp_interfaces", "grasp_ros", "grasp_bringup", "grasp_operator", "grasp_experiments"),
)


def to_install(module: str) -> str:
    """What is missing and how to get it, as the end of a sentence."""
    name = module.partition(".")[0]
    if name in FOR_THE_GRAPH:
        return "the built ROS 2 workspace; run it through ./dev run in a clone of grasp"
    if extra := EXTRAS.get(name):
        return f"the {name} package; install grasp's {extra} extra, as in pip install '.[{extra}]'"
    return f"the {name} package; install it with pip"
