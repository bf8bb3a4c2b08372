"""`grasp trial`."""

import shlex
from argparse import Namespace
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

from grasp_bringup.graph import Graph
from grasp_bringup.options import Options, read_options
from grasp_cli.commands import Result
from grasp_cli.commands.up import graph_arguments
from grasp_cli.interrupts import INTERRUPTED
from grasp_cli.reports.trial import write_report
from grasp_core.cell import Cell, load_cell
from grasp_core.errors import GraspError, describe_os_error
from grasp_core.files.folders import dated_folder, only_writer
from grasp_core.tasks.success import describe_lifts
from grasp_experiments.connection import connect
from grasp_experiments.interrupts import deferred_interrupt
from grasp_experiments.trials.conditions import with_absolute_paths
from grasp_experiments.trials.log import PLAN_FILE, Plan, Record, TrialLog
from grasp_experiments.trials.protocols import require_protocol
from grasp_experiments.trials.runner import Trial

_EPISODES = 20


def run(arguments: Namespace) -> Result:
    given = graph_arguments(arguments)
    if given and (arguments.attach or arguments.resume):
        raise GraspError(
            "--attach and --resume take no --cell or name:=value; those are already set"
        )
    if arguments.bins and (arguments.episodes or arguments.protocol != "clear"):
        raise GraspError("--bins goes with --protocol clear, in place of --episodes")
    graph = None
    if not (folder := arguments.resume):
        plan = Plan(
            protocol=arguments.protocol,
            episodes=arguments.episodes or _EPISODES,
            bins=arguments.bins or 0,
            seed=arguments.seed,
            attach=arguments.attach,
            arguments=with_absolute_paths(given),
        )
        graph = _graph(plan)  # first, so that bad arguments leave no folder
        folder = TrialLog.create(arguments.out or dated_folder("trial"), plan).folder
    if not (folder / PLAN_FILE).is_file():
        raise GraspError(f"{folder} has no {PLAN_FILE}; give --resume a trial's folder")

    with only_writer(folder / PLAN_FILE):
        log = TrialLog.open(folder)
        try:
            return _finish(log, graph, arguments.videos)
        except OSError as error:
            cause = describe_os_error(error)
        except GraspError as error:
            cause = str(error)
    if log.records:
        cause += f"\nThe {len(log.records)} scored so far are kept. To go on: {_resume(log)}"
    raise GraspError(cause)


def _finish(log: TrialLog, graph: Graph | None, most_videos: int) -> Result:
    """Run the episodes that are left, and write the report."""
    plan = log.plan
    # A finished trial needs a graph only if nothing else tells its cell.
    if not log.is_finished or (plan.attach and not log.conditions):
        with deferred_interrupt() as check, suppress(KeyboardInterrupt):
            _run_episodes(log, graph or _graph(plan), check)
    if cell := _cell(log):
        with deferred_interrupt() as check, suppress(KeyboardInterrupt):
            metrics = write_report(log, cell, most_videos, check)
            return Result(_describe(log, metrics), metrics)
    text = f"Stopped before the report was written. Continue with: {_resume(log)}"
    return Result(text, log.summary(), INTERRUPTED)


def _options(plan: Plan) -> Options:
    return read_options("sim_only", {"page": "off"} | plan.arguments | {"autostart": False})


def _graph(plan: Plan) -> Graph | None:
    """The trial's own graph, not yet started; None if it joins one."""
    if plan.attach:
        return None
    options = _options(plan)
    if options.shadow or options.single_step:
        raise GraspError("a trial runs whole episodes; use grasp up for shadow and single_step")
    require_protocol(load_cell(options.cell_file), plan.protocol)
    return Graph(options)


def _cell(log: TrialLog) -> Cell | None:
    """None for a trial that has yet to hear from the graph that it joins."""
    if log.conditions:
        return log.conditions.cell
    return None if log.plan.attach else load_cell(_options(log.plan).cell_file)


def _run_episodes(log: TrialLog, graph: Graph | None, check_interrupt: Callable[[], None]) -> None:
    """On that graph, or else on the one that runs."""
    with (
        connect(graph, log.folder / "graph.log", check_interrupt) as client,
        closing(Trial(client, log, log.plan.attach).run()) as records,
    ):
        for record in records:
            of = "" if log.plan.bins else f"/{log.plan.episodes}"
            print(
                f"episode {record.episode}{of}: {_verdict(record)}, {record.last_step} decisions",
                flush=True,
            )


def _verdict(record: Record) -> str:
    if record.objects_lifted > 1:
        return f"lifted {record.objects_lifted} objects in one grip"
    return "lifted" if record.lifted else f"not lifted ({record.why_it_ended})"


def _describe(log: TrialLog, metrics: dict[str, Any]) -> str:
    lines = [f"{describe_lifts(metrics['lifted'], metrics['episodes'])}, {metrics['halts']} halts"]
    if metrics["multiple_picks"]:
        lines.append(
            f"{metrics['multiple_picks']} of the lifts held more than one object; "
            f"{metrics['objects_lifted']} objects were lifted in all"
        )
    if "trays" in metrics:
        lines.append(
            f"{metrics['trays_cleared']} of {metrics['trays']} trays cleared; "
            f"{metrics['objects_left']} objects left"
            + (f"; {rate:.0f} picks an hour" if (rate := metrics["picks_per_hour"]) else "")
        )
    if metrics["rate_hz"]:
        lines.append(
            f"{metrics['rate_hz']:.1f} Hz; at p99, "
            f"frame to command {metrics['latency_ms_p99']:.0f} ms and "
            f"trigger to command {metrics['trigger_to_command_ms_p99']:.0f} ms"
        )
    lines += [f"{cause}; its score stands" for cause in metrics["damaged_bags"].values()]
    lines += [f"Video:  {video}" for video in metrics["videos"][:1]]
    lines.append(f"Report: {metrics['report']}")
    if not log.is_finished:
        lines.append(f"Paused. Continue with: {_resume(log)}")
    return "\n".join(lines)


def _resume(log: TrialLog) -> str:
    return f"grasp trial --resume {shlex.quote(str(log.folder))}"
