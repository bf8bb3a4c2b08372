"""docs/cell.md against the checks that a cell file really gets."""

import re
from pathlib import Path

from grasp_core.cell import Cell

MANUAL = Path(__file__).resolve().parents[3] / "docs" / "cell.md"
BOUNDS = "minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum"


def test_every_key_has_a_row_with_its_bounds():
    rows = dict(
        re.findall(r"^\| `([\w.]+)` \| ([^|]*) \|", MANUAL.read_text().split("\n## ")[1], re.M)
    )
    schema = Cell.model_json_schema()
    keys = {"control_period_s": schema["properties"]["control_period_s"]}
    for name, group in schema["$defs"].items():
        name = name.replace("Obstacle", "obstacles")
        keys |= {f"{name.lower()}.{key}": rule for key, rule in group["properties"].items()}
    assert rows.keys() == keys.keys()
    for key, rule in keys.items():
        rule = rule.get("prefixItems", [rule])[0]
        stated = [float(each) for each in re.findall(r"-?\d+\.?\d*", rows[key])]
        assert all(rule[bound] in stated for bound in BOUNDS if bound in rule), key
