"""A recipe's `ppo` group; docs/training.md explains each key."""

from pydantic import Field

from grasp_core.files.settings import Settings


class PpoSettings(Settings):
    """The hyperparameters of PPO."""

    steps: int = Field(2048, ge=2, le=100_000)
    epochs: int = Field(10, ge=1, le=100)
    gae_lambda: float = Field(0.95, ge=0, le=1)
    clip: float = Field(0.2, gt=0, le=1)
    entropy: float = Field(0.0, ge=0, le=1)
    value: float = Field(0.5, ge=0, le=100)
    gradient: float = Field(0.5, gt=0, le=1000)
