"""Changes a cell file's camera, keeping its comments, its layout and a backup."""

import io
import itertools
import shutil
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from grasp_core.cell import Camera, Cell, load_stored_cell
from grasp_core.files.folders import replacing
from grasp_core.files.settings import check, parse_yaml, read_small


def write_camera(path: Path, camera: Camera) -> Path:
    """Write the values that differ, and return the backup."""
    path, yaml = path.expanduser().resolve(), YAML()
    yaml.width, yaml.preserve_quotes = 4096, True
    yaml.indent(mapping=2, sequence=4, offset=2)
    before = load_stored_cell(path).camera.model_dump(mode="json")
    document = yaml.load(read_small(path))
    group = document[_as_typed(document, "camera")]
    for key, value in camera.model_dump(mode="json").items():
        typed = _as_typed(group, key)
        # Text that YAML took for a number is written as text, or it might be spelt anew.
        misread = isinstance(value, str) and not isinstance(group.get(typed, ""), str)
        if value != before[key] or misread:
            _assign(group, typed, value)
    yaml.dump(document, text := io.BytesIO())
    # A camera that turns out to be in the arm's way is still written: the next load refuses it.
    check(Cell, parse_yaml(text.getvalue(), path), path)

    names = (path.with_name(f"{path.name}.{number}.bak") for number in itertools.count(1))
    backup = Path(shutil.copy2(path, next(name for name in names if not name.exists())))
    with replacing(path) as file:
        file.write(text.getvalue())
    shutil.copymode(backup, path)
    return backup


def _as_typed(group: Any, key: str) -> str:
    return next((typed for typed in group if str(typed).strip().lower() == key), key)


def _assign(holder: Any, key: str | int, value: Any) -> None:
    """A list is changed item by item, because its comments belong to it."""
    old = holder[key] if isinstance(key, int) else holder.get(key)
    if isinstance(old, list) and len(old) == len(value):
        for index, item in enumerate(value):
            _assign(old, index, item)
    else:
        if old is not None and isinstance(key, str) and not isinstance(old, list):
            holder[key] = None  # or the new number would be cut to the old one's digits
        holder[key] = value
