"""A recipe's `sac` group; docs/training.md explains each key."""

from pydantic import Field

from grasp_core.files.settings import Settings


class SacSettings(Settings):
    """The hyperparameters of SAC."""

    random_samples: int = Field(4096, ge=0, le=10**7)
    return_steps: int = Field(3, ge=1, le=20)
    target_share: float = Field(0.01, gt=0, le=1)
    temperature: float = Field(0.02, gt=0, le=10)
    entropy: float = Field(-1.0, ge=-5, le=0.6)
