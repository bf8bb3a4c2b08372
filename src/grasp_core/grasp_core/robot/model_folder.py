"""The folder of an arm or a gripper: `model.yaml`, a URDF or MJCF file, and meshes."""

from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Literal
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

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
_XML_HINTS = {
    expat.errors.codes[cause]: f"; {hint}"
    for cause, hint in {
        expat.errors.XML_ERROR_INVALID_TOKEN: "look for '--' in a comment, or save it as UTF-8",
        expat.errors.XML_ERROR_MISPLACED_XML_PI: "nothing may stand before <?xml ...?>",
        expat.errors.XML_ERROR_NO_ELEMENTS: "the file is cut short",
        expat.errors.XML_ERROR_UNCLOSED_TOKEN: "the file is cut short",
    }.items()
}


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
        root = _parse(content)
        if sum(each.tag in ("link", "body") for each in root.iter()) > MAX_LINKS:
            raise GraspError(f"it is over the limit of {MAX_LINKS} links")
        if root.tag == "robot":
            links = read_urdf(root, path.parent)
        elif root.tag == "mujoco":
            from grasp_core.robot.mjcf_reader import read_mjcf  # most nodes never need MuJoCo

            links = read_mjcf(path, content, MAX_LINKS)
        else:
            raise GraspError(f"it starts with <{root.tag}>, so it is neither URDF nor MJCF")
        for link in links.values():
            if not all(0 <= part <= 1 for shape in link.shapes for part in shape.colour):
                raise GraspError(f"link '{link.name}': rgba must be from 0 to 1")
    return links


def _parse(content: bytes) -> Element:
    """Without namespaces, as ROS and MuJoCo read it: Gazebo's prefixes are often undeclared."""
    if not (text := content.lstrip()):
        raise GraspError("it is empty")
    parser, builder = expat.ParserCreate(), TreeBuilder()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        line = error.lineno + content.count(b"\n", 0, len(content) - len(text))
        cause = expat.ErrorString(error.code) + _XML_HINTS.get(error.code, "")
        raise GraspError(f"not valid XML at line {line}: {cause}") from None
    except (LookupError, ValueError):
        raise GraspError("its encoding cannot be read; save it, and declare it, as UTF-8") from None
    return builder.close()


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
    paths = {folder / MODEL_FILE, *_with_includes(description), *description.parent.glob("*.xml")}
    return {
        path.relative_to(folder): read_small(path, MAX_BYTES, "a robot's description")
        for path in paths
        if path.is_file()
    }


def _with_includes(description: Path) -> list[Path]:
    """A description, and the files in or under its folder that MJCF's `<include>` brings in."""
    paths = [description]
    for path in paths:
        with suppress(GraspError):  # `read_links` reports it
            for include in _parse(read_small(path, MAX_BYTES)).iter("include"):
                name = Path(include.get("file", "").replace("\\", "/"))
                if not name.is_absolute() and ".." not in name.parts:
                    paths += {description.parent / name, path.parent / name} - {*paths}
    return paths
