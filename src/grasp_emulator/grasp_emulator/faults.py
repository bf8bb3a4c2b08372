"""The emulator's fault switches; docs/safety.md says what the graph does about each."""

ARM = {
    "arm_silent": "no state is published",
    "arm_blocked": "the arm stops following",
    "arm_stopped": "a protective stop, shown as the arm's driver shows one",
    "arm_no_program": "on the ur stack, the External Control program is not running",
    "arm_open_loop": "the lbr stack reports its commands as the measured joints",
    "arm_no_force": "the stack publishes no wrench",
    "arm_force_nan": "its wrench is not a number",
    "arm_at": "once: the arm is at the given joints",
    "arm_rival": "another publisher is on the command topic",
    "drop": "once: the cube falls straight down, or a tray is as it was filled",
}
GRIPPER = {
    "gripper_unplugged": "its port is gone and it loses power; a server repeats its last state",
    "gripper_silent": "no reply, and no joint states from a server",
    "gripper_other_id": "it answers to another slave id",
    "gripper_bad_crc": "replies have a wrong checksum",
    "gripper_half_frame": "replies are cut in half",
    "gripper_jammed": "it cannot let go of an object",
    "gripper_fault": "it reports the given fault byte",
}
CAMERA = {
    "camera_slow": "8 frames a second, each delivered 120 ms late",
    "camera_failing": "captures report failure",
    "camera_frozen": "the same frame again and again",
    "camera_black": "black frames",
    "camera_size": "frames of half the size",
    "camera_encoding": "frames marked mono8",
    "camera_no_depth": "3D captures are all holes",
    "camera_overlooks": "it does not show every second object in a tray, as if those were clear",
    "camera_gone": "the camera is lost, which ends the Zivid's driver at its next 2D capture",
}
ALL = ARM | GRIPPER | CAMERA

#: The active switches and their values.
Faults = dict[str, list[float]]
