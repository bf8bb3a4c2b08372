"""Pages and tables in which users' text stays text."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from grasp_core.files.folders import replacing


def write_page(path: Path, template: str, **values: Any) -> None:
    pages = Environment(
        loader=PackageLoader("grasp_cli.reports"), autoescape=True, undefined=StrictUndefined
    )
    with replacing(path) as file:
        file.write(pages.get_template(template).render(**values).encode())


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    writer = csv.writer(text := io.StringIO())
    writer.writerow(columns)
    writer.writerows(map(_cell, row) for row in rows)
    with replacing(path) as file:
        file.write(text.getvalue().encode("utf-8-sig"))


def _cell(value: object) -> object:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
