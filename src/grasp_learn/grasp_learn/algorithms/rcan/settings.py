"""A recipe's `rcan` group; docs/training.md explains each key."""

from pydantic import Field

from grasp_core.files.settings import Settings


class RcanSettings(Settings):
    """How method `rcan` trains its generator. The last four are the weights of its losses."""

    channels: int = Field(16, ge=4, le=128)
    share: float = Field(0.5, gt=0, le=1)
    buffer: int = Field(20_000, ge=256, le=10**7)
    batch: int = Field(16, ge=1, le=1024)
    replay: float = Field(1.0, gt=0, le=100)
    learning_rate: float = Field(3e-3, gt=0, le=1)
    colour: float = Field(10.0, ge=0, le=1000)
    mask: float = Field(10.0, ge=0, le=1000)
    depth: float = Field(10.0, ge=0, le=1000)
    gan: float = Field(0.002, ge=0, le=1000)
