"""`grasp trial`."""

from argparse import Namespace
from contextlib import ExitStack, closing, suppress

from grasp_bringup.client import Client
from grasp_bringup.graph import Graph
from grasp_bringup.options import read_options
from grasp_bringup.processes import Processes
from grasp_bringup.protocols import require_protocol
from grasp_bringup.trial import Trial
from grasp_bringup.trial_log import Plan, TrialLog
from grasp_cli.trial_report import write_report
from grasp_cli.verbs import Result
from grasp_cli.verbs.up import graph_arguments
from grasp_core.cell import Cell, load_cell
from grasp_core.errors import GraspError
from grasp_core.folders import dated_folder
from grasp_core.success import describe_lifts


def run(arguments: Namespace) -> Result:
    given = graph_arguments(arguments)
    if given and (arguments.attach or arguments.resume):
        raise GraspError(
            "--attach and --resume take no --cell or name:=value; those are already set"
        )
    log = TrialLog.open(arguments.resume) if arguments.resume else None
    plan = (
        log.plan
        if log
        else Plan(
            protocol=arguments.protocol,
            episodes=arguments.episodes,
            seed=arguments.seed,
            attach=arguments.attach,
            arguments=given,
        )
    )
    graph = None
    if not plan.attach:
        options = read_options("sim_only", {"page": "off"} | plan.arguments | {"autostart": False})
        if options.shadow or options.single_step:
            raise GraspError("a trial runs whole episodes; use grasp up for shadow and single_step")
        require_protocol(load_cell(options.cell_file), plan.protocol)
        graph = Graph(options)
    log = log or TrialLog.create(arguments.out or dated_folder("trial"), plan)

    if graph and len(log.records) >= plan.episodes:  # only the report is left to write
        graph.close()
        cell = graph.cell
    else:
        cell = _run_episodes(log, graph)

    figures = write_report(log, cell, arguments.videos)
    lines = [f"{describe_lifts(figures['lifted'], figures['episodes'])}, {figures['halts']} halts"]
    if "trays" in figures:
        lines.append(
            "{trays_cleared} of {trays} trays cleared; {objects_left} objects left".format(
                **figures
            )
        )
    if figures["rate_hz"]:
        lines.append(
            f"{figures['rate_hz']:.1f} Hz; at p99, "
            f"frame to command {figures['latency_ms_p99']:.0f} ms and "
            f"trigger to command {figures['trigger_to_command_ms_p99']:.0f} ms"
        )
    lines += [f"Video:  {video}" for video in figures["videos"][:1]] + [
        f"Report: {figures['report']}"
    ]
    if figures["episodes"] < plan.episodes:
        lines.append(f"Paused. Continue with: grasp trial --resume {log.folder}")
    return Result("\n".join(lines), figures)


def _run_episodes(log: TrialLog, graph: Graph | None) -> Cell:
    """On that graph, or else on the one that runs; and the cell that it has."""
    plan = log.plan
    with ExitStack() as stack:
        if graph:
            print("Starting the graph…", *graph.notes[:-1], sep="\n", flush=True)
            processes = stack.enter_context(Processes(graph, log.folder / "graph.log"))
            client = stack.enter_context(Client(graph.environment, processes.check))
        else:
            client = stack.enter_context(Client())
        trial = Trial(client, log, plan.attach)
        with suppress(KeyboardInterrupt), closing(trial.run()) as records:
            for record in records:
                verdict = "lifted" if record.lifted else f"not lifted ({record.why_it_ended})"
                print(
                    f"episode {record.episode}/{plan.episodes}: {verdict}, "
                    f"{record.last_step} decisions",
                    flush=True,
                )
    return trial.cell
