"""`grasp setup` through the graph, in random emulated cells. docs/setup.md says how to run it."""

import json
import os
import time

import pytest

from grasp_cli.main import main
from grasp_core.cell import load_cell
from grasp_core.setup.folder import write_cell
from grasp_core.setup.layout import changed

pytestmark = pytest.mark.realtime

CELLS = int(os.environ.get("SETUP_CELLS", "0"))
SEED = int(os.environ.get("SETUP_SEED", "0"))
OBJECTS = int(os.environ.get("SETUP_OBJECTS", "10"))
EXAMINER = "world:=bullet objects:=parts"


@pytest.mark.parametrize("seed", range(SEED, SEED + CELLS))
def test_a_random_cell_is_measured_and_its_bin_emptied(seed, tmp_path, monkeypatch, capsys):
    def grasp(*lines):
        for line in lines:
            main([*line.split(), "--json"])
            if (said := capsys.readouterr()).out:
                return json.loads(said.out)
            report(said.err.splitlines()[-1])
        pytest.fail(said.err)

    def report(words):
        with capsys.disabled():
            print(f"\ncell {seed}: {words}", flush=True)

    monkeypatch.chdir(tmp_path)
    began = time.monotonic()
    again = ["setup --resume setup --yes"] * 2  # a busy computer gives faults; each is printed
    setup = grasp(f"setup sim_only {EXAMINER} --yes --seed {seed} --out setup", *again)
    failed = [each for each in setup["checks"] if each["level"] == "fail"]
    report(f"{time.monotonic() - began:.0f} s, errors (mm) {setup['errors_mm']}, failed {failed}")

    filled = changed(load_cell("setup/emulated.yaml"), {"tray": {"count": OBJECTS}})
    write_cell(filled, tmp_path / "filled.yaml", "The emulated cell, with a full bin.")
    trial = grasp(
        f"trial policy:=bin actual_cell:=filled.yaml {EXAMINER} --cell setup/cell.yaml "
        f"--protocol clear --bins 1 --videos 0 --seed {seed}"
    )
    report({key: trial[key] for key in ("objects", "objects_left", "attempts", "halts")})
    assert not failed and max(setup["errors_mm"][key] for key in ("table", "bin", "tool")) <= 2
    assert trial["lifted"] and not trial["halts"]
