"""Sweeps and rollout actors on two local Ray nodes, one of which dies; and the Slurm script."""

import json
import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

import psutil
import pytest
import requests

from grasp_cli.main import main
from grasp_learn.common.trainer import find_trainer
from grasp_learn.distributed.cluster import PRIVATE, connected
from grasp_learn.runs.folder import read_run
from grasp_learn.runs.recipe import load_recipe
from grasp_learn.runs.sweep import sweep_runs

TINY = ["worlds=4", "batch=16", "image_size=36", "network.channels=4", "checkpoint_s=0"]
SET = [f"--set={each}" for each in TINY]


def samples(folder):
    path = folder / "run.json"
    return json.loads(path.read_text())["samples"] if path.exists() else 0


def until(done):
    deadline = time.monotonic() + 400
    while not done():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture(scope="module")
def cluster():
    with patch.dict(os.environ, PRIVATE):
        from ray.cluster_utils import Cluster

        head = {"num_cpus": 1, "include_dashboard": False, "object_store_memory": 10**8}
        nodes = Cluster(initialize_head=True, head_node_args=head)
        try:
            yield nodes
        finally:
            nodes.shutdown()


@pytest.fixture
def second(cluster):
    node = cluster.add_node(num_cpus=1, object_store_memory=10**8)
    return lambda: cluster.remove_node(node, allow_graceful=False)


def test_a_private_ray_listens_on_loopback_and_can_ask_nobody(cluster):
    with pytest.raises(requests.exceptions.InvalidProxyURL):
        requests.get("http://127.0.0.1:1")
    listening = [
        each.laddr.ip
        for child in psutil.Process().children(recursive=True)
        for each in child.net_connections()
        if each.status == psutil.CONN_LISTEN
    ]
    assert listening and all(ip.endswith("127.0.0.1") for ip in listening)


@pytest.mark.slow
def test_a_sweep_survives_a_lost_node_and_ends_in_one_report(cluster, second, tmp_path):
    out = tmp_path / "sweep"
    words = ["lift-quick", "--vary=action.axes=3,4", "--set=samples=480", *SET, f"--out={out}"]
    with ThreadPoolExecutor() as pool:
        command = ["grasp", "sweep", *words, f"--address={cluster.address}", "--json"]
        sweep = pool.submit(subprocess.run, command, capture_output=True, text=True)
        until(
            lambda: (
                sweep.done()
                or ((out / "sweep.json").exists() and all(map(samples, sweep_runs(out))))
            )
        )
        assert not any(read_run(run).summary.finished for run in sweep_runs(out)), (
            sweep.result().stderr
        )
        second()
    metrics = json.loads(sweep.result().stdout)
    assert metrics["finished"] and [run["samples"] for run in metrics["runs"]] == [480, 480]
    assert [read_run(run).recipe.action.axes for run in sweep_runs(out)] == [3, 4]
    assert sum(len(list(run.glob("tensorboard/*"))) for run in sweep_runs(out)) == 3  # one resumed
    assert Path(metrics["report"]).exists() and main(["sweep", "--resume", str(out)]) == 0


@pytest.mark.parametrize(
    ("recipe", "more"), [("lift-quick", []), ("thesis-cal", ["ppo.steps=4", "ppo.epochs=1"])]
)
@pytest.mark.slow
def test_a_run_goes_on_when_one_of_its_actors_is_lost(cluster, second, recipe, more):
    recipe = load_recipe(recipe, [*TINY, "actors=2", *more])
    with connected(cluster.address):
        trainer = find_trainer(recipe)(recipe, recipe.changed(recipe.load_cell(None)), 0)
        trainer.round()
        second()
        spare = cluster.add_node(num_cpus=1, object_store_memory=10**8)
        for _ in range(3):
            metrics = trainer.round()
        assert metrics and trainer.samples // 2 <= trainer.task.control_periods <= trainer.samples
        assert not trainer.task.decisions.any()  # none of it was simulated here
    cluster.remove_node(spare)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["lift-quick", "--vary=batch=64,many"], "batch"),
        (["lift-quick", "--vary=bacth=64"], "did you mean 'batch'"),
        (["lift-quick", "--vary=batch"], "key=value,value"),
        (["lift-quick", "--seeds", *map(str, range(501))], "501 runs"),
        ([], "give a recipe"),
    ],
)
def test_a_sweep_checks_every_run_before_it_writes_one(words, message, tmp_path, capsys):
    assert main(["sweep", *words, f"--out={tmp_path / 'out'}"]) == 1
    assert message in capsys.readouterr().err and not (tmp_path / "out").exists()


@pytest.mark.slow
def test_the_slurm_script_saves_requeues_and_resumes(tmp_path):
    (scontrol := tmp_path / "scontrol").write_text(f'#!/bin/sh\necho "$@" > {tmp_path}/asked\n')
    scontrol.chmod(0o755)
    shell = os.environ | {
        "GRASP": "grasp",
        "SLURM_JOB_ID": "7",
        "PATH": f"{tmp_path}:{os.environ['PATH']}",
    }
    script = Path(__file__).resolve().parents[3] / "hpc" / "train.sbatch"
    command = [script, out := tmp_path / "run", "lift-quick", "--set=samples=400", *SET]
    with subprocess.Popen(command, env=shell) as job:
        until(lambda: samples(out) or job.poll() is not None)
        job.send_signal(signal.SIGUSR1)
    assert (tmp_path / "asked").read_text() == "requeue 7\n" and 0 < samples(out) < 400
    subprocess.run(command, env=shell, check=True)
    assert read_run(out).summary.finished
