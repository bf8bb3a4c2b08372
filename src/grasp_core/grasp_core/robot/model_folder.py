"""The folder of an arm or a gripper: `model.yaml`, a URDF or MJCF file, and meshes."""

from importlib.resources import files
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

from pydantic import Field, field_validator

from grasp_core.errors import GraspError, errors_of, suggest
from grasp_core.files.folders import replacing
from grasp_core.files.settings import Settings, read_small, read_yaml
from grasp_core.robot.links import Links
from grasp_core.robot.urdf_reader import read_urdf

MODEL_FILE = "model.yaml"
MAX_BYTES, MAX_LINKS = 2 << 20, 200
#: The shipped models are in its folders `arms` and `grippers`.
SHIPPED = Path(str(files("grasp_description")))
Kind = Literal["arm", "gripper"]


class ModelFile(Settings):
    """The keys that every `model.yaml` has. See docs/robots.md."""

    format: Literal[1] = 1
    title: str = ""
    file: str = Field(min_length=1)
    base: str = ""

    @field_validator("file")
    @classmethod
    def _in_the_folder(cls, name: str) -> str:
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise ValueError("it must be a file in this folder, so that a policy can keep a copy")
        return name


def shipped_models(kind: Kind) -> list[str]:
    return sorted(path.parent.name for path in SHIPPED.glob(f"{kind}s/*/{MODEL_FILE}"))


def find_model(name: str, kind: Kind) -> Path:
    """The folder that `arm.model` or `gripper.model` names."""
    shipped = shipped_models(kind)
    folder = SHIPPED / f"{kind}s" / name if name in shipped else Path(name)
    if not folder.is_dir():
        raise GraspError(
            f"{kind}.model: '{name}' is neither a folder nor a shipped {kind}; "
            + suggest(folder.name, shipped)
        )
    return folder


def read_links(path: Path) -> Links:
    """The links of a URDF or MJCF file."""
    content = read_small(path, MAX_BYTES, "a robot's description")
    with errors_of(path):
        try:
            root = ElementTree.fromstring(content)
        except ElementTree.ParseError as error:
            raise GraspError(f"not valid XML: {error}") from None
        if sum(each.tag in ("link", "body") for each in root.iter()) > MAX_LINKS:
            raise GraspError(f"it is over the limit of {MAX_LINKS} links")
        if root.tag == "robot":
            return read_urdf(root, path.parent)
        if root.tag != "mujoco":
            raise GraspError(f"it starts with <{root.tag}>, so it is neither URDF nor MJCF")
        from grasp_core.robot.mjcf_reader import read_mjcf  # most nodes never need MuJoCo

        return read_mjcf(path)


def keep_model(folder: Path, copy: Path) -> None:
    """Copy all that describes a model but its meshes, which only a simulator needs."""
    for name, content in _descriptions(folder).items():
        if not (copy / name).exists():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            with replacing(copy / name) as file:
                file.write(content)


def kept_or_own(folder: str, copy: Path) -> str:
    """A model's own folder while that is as it was when `keep_model` copied it; else the copy."""
    unchanged = (
        not copy.is_dir() or _descriptions(copy).items() <= _descriptions(Path(folder)).items()
    )
    return folder if unchanged else str(copy.resolve())


def _descriptions(folder: Path) -> dict[Path, bytes]:
    if not (folder / MODEL_FILE).is_file():
        return {}
    named = {
        str(key).strip().lower(): value for key, value in read_yaml(folder / MODEL_FILE).items()
    }
    description = folder / str(named.get("file"))
    # An MJCF file may include others.
    paths = {folder / MODEL_FILE, description, *description.parent.glob("*.xml")}
    return {
        path.relative_to(folder): read_small(path, MAX_BYTES, "a robot's description")
        for path in paths
        if path.is_file()
    }
