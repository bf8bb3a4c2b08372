"""Batched simulation of the cell. Importing this package registers its Gymnasium environments."""

import gymnasium

gymnasium.register(
    "grasp/Lift-v0",
    entry_point="grasp_sim.envs:LiftEnv",
    vector_entry_point="grasp_sim.envs:LiftVectorEnv",
)
