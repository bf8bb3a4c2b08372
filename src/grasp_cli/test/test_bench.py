from itertools import islice

from grasp_cli.benchmarks import Bench, commands
from grasp_core.cell import load_cell


def test_the_benchmark_gives_act_a_photo_that_it_takes(tmp_path):
    rows = islice(commands.measure(Bench(load_cell(), 0.1, tmp_path)), 2)
    assert [row.name for row in rows] == ["grasp --help", "grasp act"]
