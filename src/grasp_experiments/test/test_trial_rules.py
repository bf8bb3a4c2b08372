"""A trial's scoring and its Stop, against a scripted graph that needs no time to move."""

import io
from itertools import count
from types import SimpleNamespace

import pytest

from grasp_core.cell import BIN_CELL, load_cell
from grasp_core.errors import GraspError
from grasp_core.files.settings import write_yaml
from grasp_core.policy import Policy
from grasp_core.policy_card import load_card
from grasp_experiments.trials.log import Plan, TrialLog
from grasp_experiments.trials.runner import Trial
from grasp_interfaces.msg import Status, Truth
from grasp_ros.client import Client

MOTIONS = ("home", "start", "put_down")


class ScriptedGraph(Client):
    """A client whose far end is a few lines. Someone presses Stop in its wait number `stop_at`."""

    def __init__(self, outcome="lifted", held=1, emulated=True, stop_at=None, **settings):
        self.node = SimpleNamespace(listen=lambda *_, **__: None)
        self.settings = {"cell": str(BIN_CELL), "policy": "bin-maps"} | settings
        self.twin = {"phase": "idle", "ready": True, "stops": 3, "outcome": ""}
        self.outcome, self.stop_at, self.waits, self.calls = outcome, stop_at, count(), []
        scene = [0.0] * 8 + [0.6, 0, 0.02, 1, 0, 0, 0] * 5
        self.truth = Truth(all_emulated=True, lifted=held > 0, objects_lifted=held, scene=scene)
        if not emulated:
            self.truth = None
        self._known_stops, self._motion = None, None
        self._on_status(Status(**self.twin))

    def press_stop(self, by="operator"):
        self.calls.append(f"stop by {by}")
        self.twin["stops"] += 1
        if self._motion:
            self.twin["phase"] = "holding"
        if self._motion == "start":
            self.twin["outcome"] = "stopped"
        self._motion = None

    def wait(self, done, timeout_s):
        if not done():
            self._on_status(Status(**self.twin))
        if next(self.waits) == self.stop_at:  # just after the newest status
            self.press_stop()
        return bool(done())

    def catch_up(self):
        self.wait(lambda: False, 0)

    def follow(self, done):
        if not self.wait(done, 0) and self._motion:
            self.twin["phase"] = "idle" if self._motion == "home" else "holding"
            if self._motion == "start":
                self.twin["outcome"] = self.outcome
            self._motion = None
        assert self.wait(done, 0)

    def setting(self, name, node="sim_twin"):
        return self.settings.get(name, "")

    def place_object(self, *_, **__):
        pass

    def _order(self, kind, name, request):
        if name == "stop":
            self.press_stop("trial")
        else:
            self.calls.append(name)
            self._motion, self.twin["phase"] = name, "homing"
        if name == "start":
            self.twin["outcome"] = ""
        self.catch_up()


@pytest.fixture
def new_log(tmp_path):
    def create(episodes=1, protocol="clear"):
        plan = Plan(protocol=protocol, episodes=episodes, seed=0, attach=True, arguments={})
        return TrialLog.create(tmp_path / f"trial{len(list(tmp_path.iterdir()))}", plan)

    return create


@pytest.fixture
def no_bags(monkeypatch):
    idle = SimpleNamespace(recording=False, finished=None, close=lambda: None)
    monkeypatch.setattr("grasp_experiments.trials.runner.Recorder", lambda *_: idle)


def run(graph, log):
    list(Trial(graph, log, attached=True).run())
    return log


pytestmark = pytest.mark.usefixtures("no_bags")


@pytest.mark.parametrize(
    ("outcome", "held", "objects"),
    [("lifted", 1, 1), ("lifted", 2, 2), ("lifted", 0, 0), ("timeout", 1, 0), ("fault", 1, 0)],
)
def test_a_lift_needs_both_the_twin_and_the_truth(new_log, outcome, held, objects):
    graph = ScriptedGraph(outcome, held)
    summary = TrialLog.open(run(graph, new_log()).folder).summary()
    assert (summary["lifted"], summary["objects_lifted"]) == (objects > 0, objects)
    assert summary["multiple_picks"] == (objects > 1)
    assert ("put_down" in graph.calls) == (objects > 0)


@pytest.mark.parametrize(
    ("outcome", "answers", "objects"),
    [("lifted", "n two 2 y n n", 2), ("lifted", "n 0 y y n n", 0), ("timeout", "n y y n n", 0)],
)
def test_the_operator_counts_what_hangs_after_a_lift(
    new_log, monkeypatch, outcome, answers, objects
):
    monkeypatch.setattr("sys.stdin", typed := io.StringIO("\n\n" + answers.replace(" ", "\n")))
    (record,) = run(ScriptedGraph(outcome, emulated=False), new_log(protocol="random")).records
    assert (record.lifted, record.objects_lifted, record.lift) == (objects > 0, objects, True)
    assert not typed.read()


def test_on_hardware_a_whole_bin_needs_one_confirmation(new_log, monkeypatch):
    graph = ScriptedGraph(emulated=False, policy="bin")
    news = iter(
        [
            *({"episode": 1, "outcome": ""}, {"outcome": "missed"}),
            *({"episode": 2, "outcome": ""}, {"outcome": "lifted", "picked": 1}),
            {"bin_outcome": "gave_up", "reason": "objects remain: 1 too wide"},
        ]
    )

    def follow(done):
        while not graph.wait(done, 0):
            graph.twin |= next(news)

    graph.follow = follow
    monkeypatch.setattr("sys.stdin", typed := io.StringIO("\n1\n"))  # Enter, and what is left
    summary = (log := run(graph, new_log())).summary()
    assert graph.calls == ["empty_bin", "stop by trial"] and not typed.read()
    assert [summary[key] for key in ("attempts", "lifted", "objects", "objects_left")] == [
        2,
        1,
        2,
        1,
    ]
    assert log.records[-1].why_it_ended == "objects remain: 1 too wide"


def test_a_stop_at_any_moment_pauses_the_trial(new_log, monkeypatch):
    cell = load_cell(BIN_CELL)
    monkeypatch.setattr("grasp_experiments.trials.runner.load_cell", lambda _: cell)
    card = load_card("bin-maps")
    monkeypatch.setattr("grasp_experiments.trials.runner.card_to_run", lambda *_: card)
    run(whole := ScriptedGraph(), new_log(2))
    assert [call for call in whole.calls if call in MOTIONS] == [*MOTIONS, *MOTIONS]
    outcomes, crossings = set(), 0
    for moment in range(next(whole.waits)):
        log = run(graph := ScriptedGraph(stop_at=moment), new_log(2))
        outcomes |= {(record.outcome, record.lifted) for record in log.records}
        after = graph.calls[graph.calls.index("stop by operator") + 1 :]
        if orders := [call for call in after if call in MOTIONS]:
            # An order that was on the wire together with the Stop is taken back at once.
            assert len(orders) == 1 and after[after.index(orders[0]) + 1] == "stop by trial"
            crossings += 1
    assert crossings <= 2 * 2 * len(MOTIONS)
    assert outcomes == {("lifted", True), ("stopped", False)}


@pytest.mark.parametrize(("prompt", "motions"), [(0, []), (1, ["home"])])
def test_enter_does_not_overrule_a_stop(new_log, monkeypatch, prompt, motions):
    graph, prompts = ScriptedGraph(emulated=False), count()

    def enter(text):
        if next(prompts) == prompt:
            graph.press_stop()
        return ""

    monkeypatch.setattr("grasp_experiments.trials.scorers.ask", enter)
    assert not run(graph, new_log()).records
    assert [call for call in graph.calls if call in MOTIONS] == motions


def test_a_trial_goes_on_only_under_the_same_conditions(new_log, tmp_path):
    folder = new_log(3).folder
    records = Trial(ScriptedGraph(), TrialLog.open(folder), attached=True).run()
    next(records)
    records.close()

    def cell_with(group, **changes):
        cell = load_cell(BIN_CELL)
        changed = cell.model_copy(update={group: getattr(cell, group).model_copy(update=changes)})
        write_yaml(changed, path := tmp_path / f"{group}.yaml")
        return str(path)

    Policy(load_card("bin-maps")).save(tmp_path / "untrained")
    changes = {
        "the policy": {"policy": str(tmp_path / "untrained")},
        "the cell's arm.speed_fraction": {"cell": cell_with("arm", speed_fraction=0.1)},
        "which devices are real": {"emulated": False},
        "look": {"look": "black"},
    }
    for cause, change in changes.items():
        with pytest.raises(GraspError, match=f"has changed: {cause}"):
            run(graph := ScriptedGraph(**change), TrialLog.open(folder))
        assert not graph.calls
    replugged = ScriptedGraph(cell=cell_with("gripper", port="/dev/ttyUSB7"))
    assert len(run(replugged, TrialLog.open(folder)).records) == 3
