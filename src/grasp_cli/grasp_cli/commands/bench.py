"""`grasp bench`: every feature's speed, and how far that is from the bare libraries'."""

from argparse import Namespace
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from grasp_cli.benchmarks import Bench, Row
from grasp_cli.commands import Result
from grasp_cli.extras import to_install
from grasp_core.cell import load_cell
from grasp_core.errors import GraspError, suggest
from grasp_sim.threads import cores

PARTS = ("peer", "simulation", "learning", "commands", "graph", "gpu")


def run(arguments: Namespace) -> Result:
    for part in arguments.parts:
        if part not in PARTS:
            raise GraspError(f"the benchmark has no part '{part}'; {suggest(part, PARTS)}")
    parts: dict[str, list[Row]] = {}
    skipped: dict[str, str] = {}
    with TemporaryDirectory(prefix="grasp-") as scratch:
        bench = Bench(load_cell(arguments.cell), arguments.seconds, Path(scratch))
        for part in (each for each in PARTS if each in (arguments.parts or PARTS)):
            print(f"Timing: {part}…", flush=True)
            try:
                parts[part] = list(import_module(f"grasp_cli.benchmarks.{part}").measure(bench))
            except ModuleNotFoundError as error:
                if arguments.parts:
                    raise
                skipped[part] = f"needs {to_install(error.name or '')}"
    if parts.get("gpu") == []:
        del parts["gpu"]
        skipped["gpu"] = "needs MuJoCo Warp, and a GPU that torch can use"
    lines = [f"{'':40}{'Time':>10}{'':12}{'× bare':>7}{'Memory':>9}"]
    for part, rows in parts.items():
        lines += [part, *map(_line, rows)]
    lines += [f"{part} {why}" for part, why in skipped.items()]
    measured = {part: [row._asdict() for row in rows] for part, rows in parts.items()}
    metrics = bench.metrics | {"cores": cores(), "parts": measured, "skipped": skipped}
    return Result("\n".join(lines), metrics)


def _line(row: Row) -> str:
    scale, unit = next((s, u) for s, u in ((1, "s"), (1e-3, "ms"), (0, "µs")) if row.seconds >= s)
    time = f"{row.seconds / (scale or 1e-6):.3g} {unit}"
    gap = f"{row.seconds / row.bare_seconds:.1f}" if row.bare_seconds else ""
    memory = f"{row.megabytes:,.0f} MB" if row.megabytes else ""
    return f"  {row.name:38}{time:>10}{' / ' + row.unit:12}{gap:>7}{memory:>9}  {row.note}".rstrip()
