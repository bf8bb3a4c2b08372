"""A recipe's `qtopt` group; docs/training.md explains each key."""

from pydantic import Field

from grasp_core.files.settings import Settings


class QtOptSettings(Settings):
    """How method `qtopt` explores and sets its targets."""

    scripted_share: float = Field(0.07, ge=0, le=1)
    epsilon: float = Field(0.15, ge=0, le=1)
    step_penalty: float = Field(0.01, ge=0, le=1)
    target_share: float = Field(0.01, gt=0, le=1)
    lag: int = Field(100, ge=1, le=10**6)
    truth: float = Field(1.0, ge=0, le=100)
    generator_share: float = Field(0.0, ge=0, le=0.9)
    save_buffer: bool = False
    offline: str = ""
