"""Separate random streams, so that no seed given to training can replay an evaluation episode."""

import numpy as np


def training_rng(seed: int, resumed_at: int = 0) -> np.random.Generator:
    """A run that resumes after some samples gets episodes that it has not had yet."""
    key = (0, resumed_at) if resumed_at else (0,)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def evaluation_rng(seed: int, batch: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(1, batch)))


def check_rng(seed: int, samples: int) -> np.random.Generator:
    """For the episodes on which a run chooses its best weights."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(2, samples)))
