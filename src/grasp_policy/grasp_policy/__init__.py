"""The neural networks that a policy can have. `grasp_core.policy` loads them by name."""
