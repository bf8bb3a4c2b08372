"""How a `SupervisedLearner` learns. A recipe's `sight` group has these keys."""

from pydantic import Field

from grasp_core.files.settings import Settings


class SupervisedSettings(Settings):
    """The buffer, batch size, uses of each sample, and peak learning rate."""

    buffer: int = Field(60_000, ge=4096, le=10**7)
    batch: int = Field(128, ge=2, le=8192)
    replay: float = Field(1.0, gt=0, le=100)
    learning_rate: float = Field(4e-3, gt=0, le=1)
