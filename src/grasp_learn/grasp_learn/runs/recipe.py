"""A recipe: everything that decides a training run, apart from the cell and the seed."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from grasp_core.cell import PICKER_CELL, TASKS, Cell, check_cell, load_cell
from grasp_core.control.actions import ActionLayout
from grasp_core.errors import GraspError
from grasp_core.files.folders import absolute
from grasp_core.files.settings import (
    CONFIG,
    Settings,
    check,
    find_shipped,
    merged,
    overridden,
    read_yaml,
)
from grasp_core.policy_card import GeneratorShape, NetworkShape, PolicyCard, load_card
from grasp_core.sensors.observation import Crop, Observed, Sensor, View
from grasp_core.tasks.lift import LiftSpec
from grasp_core.tasks.published import Rules
from grasp_learn.algorithms import TRAINERS
from grasp_learn.algorithms.ppo.settings import PpoSettings
from grasp_learn.algorithms.qtopt.settings import QtOptSettings
from grasp_learn.algorithms.rcan.settings import RcanSettings
from grasp_learn.algorithms.sac.settings import SacSettings
from grasp_learn.common.settings import SupervisedSettings
from grasp_sim.engines import EXAMINER, WARP, default_engine, find_engine
from grasp_sim.randomization.looks import HELD_OUT

MAX_BASES = 8


class Check(Settings):
    """Episodes on which the best weights are chosen."""

    every: int = Field(0, ge=0)
    episodes: int = Field(20, ge=1, le=1000)


class Recipe(Settings):
    """The settings of a training run. docs/training.md explains each key."""

    format: Literal[1] = 1
    base: str = Field("", exclude=True)
    on_warp: dict[str, Any] = Field(default_factory=dict, exclude=True)
    method: Literal["distil", "ppo", "sac", "rcan", "maps", "qtopt", "outcomes"] = "distil"
    engine: str = Field(default_factory=default_engine)
    rules: Rules = Rules()
    cell: dict[str, Any] = Field(default_factory=dict)
    look: str = "random"
    image_size: int = Field(84, ge=32, le=256, multiple_of=4)
    crop: Crop = "pick_area"
    sensor: Sensor = "rgb"
    generator: str = ""
    stacked: bool = False
    observe: Observed = Observed()
    action: ActionLayout = ActionLayout()
    network: NetworkShape = NetworkShape()
    samples: int = Field(100_000, ge=1, le=10**9)
    worlds: int = Field(128, ge=1, le=16_384)
    actors: int = Field(0, ge=0, le=1024)
    horizon: int = Field(LiftSpec.horizon, ge=1, le=10_000)
    buffer: int = Field(50_000, ge=4096, le=10**7)
    batch: int = Field(128, ge=2, le=8192)
    replay: float = Field(4.0, gt=0, le=100)
    learning_rate: float = Field(4e-3, gt=0, le=1)
    discount: float = Field(0.99, gt=0, lt=1)
    teacher_share: float = Field(0.3, ge=0, le=1)
    blunder_rate: float = Field(0.01, ge=0, le=1)
    restyle_rate: float = Field(0.3, ge=0, le=1)
    odd_size_share: float = Field(0.0, ge=0, le=1)
    empty_share: float = Field(0.0, ge=0, le=0.5)
    ppo: PpoSettings = PpoSettings()
    sac: SacSettings = SacSettings()
    sight: SupervisedSettings = SupervisedSettings()
    rcan: RcanSettings = RcanSettings()
    qtopt: QtOptSettings = QtOptSettings()
    check: Check = Check()
    checkpoint_s: float = Field(120.0, ge=0, le=86_400)

    @field_validator("engine")
    @classmethod
    def _is_an_engine(cls, typed: str) -> str:
        try:
            find_engine(name := typed.strip().lower())
        except GraspError as error:
            raise ValueError(error) from None  # so that the message names the file
        return name

    @model_validator(mode="after")
    def _network_suits_the_method(self) -> Self:
        if self.network.kind not in (needed := TRAINERS[self.method]):
            raise ValueError(f"method {self.method} needs network.kind {' or '.join(needed)}")
        if self.network.kind != "published" and self.observe != Observed():
            raise ValueError("only network.kind published can leave observations out")
        if self.method in ("ppo", "sac", "rcan") and (self.generator or self.sensor != "rgb"):
            raise ValueError("depth and a generator need method distil, maps or qtopt")
        if self.qtopt.generator_share and (
            self.method != "qtopt" or self.generator or self.qtopt.offline
        ):
            raise ValueError(
                "qtopt.generator_share needs method qtopt, online and with no other generator"
            )
        if self.stacked and not (self.generator or self.qtopt.generator_share):
            raise ValueError("stacked needs a generator: the folder of a grasp train rcan")
        if self.empty_share and self.method not in ("distil", "rcan"):
            raise ValueError("empty_share needs method distil or rcan")
        if self.actors and self.engine == WARP:
            raise ValueError(f"actors have no GPU; set engine to mujoco, not {WARP}")
        if self.method == "outcomes" and (self.actors or self.check.every or self.engine == WARP):
            raise ValueError("method outcomes runs on this machine's cores, with no check")
        if self.actors > self.worlds:
            raise ValueError("each actor needs a world; lower actors")
        if self.actors and (self.method, self.network.kind) in (
            ("sac", "keypoints"),
            ("rcan", "keypoints"),
        ):
            raise ValueError(f"method {self.method} with network.kind keypoints cannot have actors")
        if self.engine == EXAMINER:
            raise ValueError(f"{EXAMINER} is the examiner, so no recipe may train on it")
        if self.look == HELD_OUT:
            raise ValueError(f"the {HELD_OUT} look is for scoring, so no recipe may train on it")
        return self

    @property
    def actor_worlds(self) -> list[int]:
        return [len(range(actor, self.worlds, self.actors)) for actor in range(self.actors)]

    @property
    def learning(self) -> SupervisedSettings:
        """Its own buffer, batch, replay and learning rate."""
        return SupervisedSettings(**self.model_dump(include=set(SupervisedSettings.model_fields)))

    def load_cell(self, path: Path | None) -> Cell:
        """That file's cell; by default the shipped one of the task that this recipe is for."""
        task = next(each for each in TASKS.values() if self.network.kind in each.network_kinds)
        return load_cell(path or (PICKER_CELL if self.method == "outcomes" else task.shipped_cell))

    @property
    def image_bytes(self) -> int:
        channels = {"rgb": 3 + 3 * self.stacked, "rgbd": 4, "depth": 1}[self.sensor]
        return channels * self.image_size**2 * self.observe.image

    def changed(self, cell: Cell) -> Cell:
        """The cell with this recipe's changes."""
        source = "the recipe's cell"
        return check_cell(merged(cell.model_dump(), self.cell, source), source)

    def card(self, cell: Cell) -> PolicyCard:
        """The description of the policy that this recipe trains."""
        view, generator = View.of(cell, self.image_size, self.crop, self.sensor), None
        if self.method == "rcan" or self.qtopt.generator_share:
            generator = GeneratorShape(channels=self.rcan.channels, stacked=self.stacked)
        elif self.generator:
            if not (source := load_card(self.generator)).generator:
                raise GraspError(f"{self.generator} has no generator; grasp train rcan makes one")
            source.require_fit(cell)
            if source.view != view:
                raise GraspError(
                    f"{self.generator} was trained for another sensor, crop or image_size"
                )
            generator = GeneratorShape(channels=source.generator.channels, stacked=self.stacked)
        values = {
            "network": self.network.model_copy(update={"presence": self.empty_share > 0}),
            "view": view,
            "generator": generator,
            "observe": self.observe,
            "action": self.action,
            "squash": self.method == "sac",
            "rules": self.rules,
            "cell": cell,
        }
        return check(PolicyCard, values, "the recipe").for_cell(cell)


def load_recipe(recipe: str | Path, overrides: Sequence[str] = ()) -> Recipe:
    """A shipped recipe or a YAML file, changed by overrides such as `action.axes=3`."""
    path, changes = find_shipped(recipe, "recipes", "recipe"), overridden({}, overrides)
    if "base" in changes:
        raise GraspError("--set cannot change a recipe's base; name that recipe instead")
    if "on_warp" in changes:
        raise GraspError("--set overrules on_warp, so set the key itself")
    plain, on_warp = (_read(path, MAX_BASES, warp) for warp in (False, True))
    engine = check(Recipe, {"engine": changes.get("engine", plain.engine)}, "--set").engine
    chosen = on_warp if engine == WARP else plain
    return _with_absolute_paths(check(Recipe, overridden(chosen.model_dump(), overrides), "--set"))


def _with_absolute_paths(recipe: Recipe) -> Recipe:
    """So that a run resumes, and its policy is fine-tuned, from any working directory."""
    offline = recipe.qtopt.offline and str(absolute(recipe.qtopt.offline))
    changes = {
        "look": absolute_unless_shipped(recipe.look, "looks"),
        "generator": absolute_unless_shipped(recipe.generator, "policies"),
        "qtopt": recipe.qtopt.model_copy(update={"offline": offline}),
    }
    return recipe.model_copy(update=changes)


def absolute_unless_shipped(name: str, folder: str) -> str:
    """The absolute path of what `find_shipped` would find, if that is a user's own file."""
    is_shipped = any(each.stem == name for each in (CONFIG / folder).iterdir())
    if name and not is_shipped and (path := absolute(name)).exists():
        return str(path)
    return name


def _read(path: Path, bases_left: int, on_warp: bool) -> Recipe:
    """One file over its base. The files that it names count from its own folder."""
    values, inherited = merged({}, read_yaml(path), path), {}
    if on_warp:
        changes = values.get("on_warp", {})
        if fixed := {"base", "engine", "on_warp"} & changes.keys():
            raise GraspError(f"{path}: on_warp cannot change {min(fixed)}")
        values = merged(values, changes, path)
    if base := str(values.pop("base", None) or ""):
        if not bases_left:
            raise GraspError(f"{path}: its bases form a circle, or are over {MAX_BASES} deep")
        beside = path.parent / base
        found = beside if beside.is_file() else find_shipped(base, "recipes", "base recipe")
        inherited = _read(found, bases_left - 1, on_warp).model_dump()
    recipe = check(Recipe, merged(inherited, values, path), path)
    look, generator = path.parent / recipe.look, path.parent / recipe.generator
    files = {
        "look": look.is_file() and look,
        "generator": recipe.generator and generator.is_dir() and generator,
    }
    return recipe.model_copy(
        update={key: str(each.resolve()) for key, each in files.items() if isinstance(each, Path)}
    )
