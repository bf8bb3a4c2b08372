"""Batched simulation of the cell. Importing this package registers its Gymnasium environments."""

import gymnasium

for _task in ("lift", "bin"):
    gymnasium.register(
        f"grasp/{_task.title()}-v0",
        entry_point="grasp_sim.envs.gymnasium_envs:TaskEnv",
        vector_entry_point="grasp_sim.envs.gymnasium_envs:TaskVectorEnv",
        kwargs={"task": _task},
    )
