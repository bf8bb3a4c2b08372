"""The tray, trials and fine-tuning, through the running graph."""

import numpy as np
import pytest
from std_srvs.srv import Trigger

from grasp_core.cell import BIN_CELL, check_cell, load_cell
from grasp_core.errors import GraspError
from grasp_core.files.recordings import read_episode
from grasp_core.files.settings import merged, write_yaml
from grasp_core.policy import Policy
from grasp_core.policy_card import find_policy, load_card
from grasp_experiments.graph_cell import GraphCell
from grasp_experiments.trials.log import Plan, TrialLog
from grasp_experiments.trials.runner import Trial
from grasp_ros import topics
from grasp_sim.world import scene

pytestmark = pytest.mark.realtime
# On a busy machine the emulated camera takes over half a second to draw a heightmap's depth.
SLOW_CAMERA = {"capture_3d_s": 1.2}


@pytest.mark.slow
def test_a_trial_carries_what_it_lifts_to_the_drop_zone(start_graph, tmp_path):
    quick = {
        "arm": {"speed_fraction": 0.6, "cabinet_speed_fraction": 0.6},
        "gripper": {"activation_s": 0.5},
        "camera": SLOW_CAMERA,
    }
    write_yaml(
        check_cell(merged(load_cell(BIN_CELL).model_dump(), quick, ""), ""), tmp_path / "bin.yaml"
    )
    client = start_graph(policy="bin-maps", cell=str(tmp_path / "bin.yaml")).client
    plan = Plan(protocol="clear", episodes=1, seed=0, attach=True, arguments={})
    (record,) = Trial(client, TrialLog.create(tmp_path / "trial", plan), True).run()
    assert (record.lifted, record.outcome, record.left_in_tray) == (True, "lifted", 4)
    assert record.objects_lifted == 1 and not client.truth.lifted
    places = scene.object_poses(np.array(client.truth.scene))[:, :2]
    assert np.linalg.norm(places - (0.58, 0.33), axis=1).min() < 0.1
    recorded = read_episode(tmp_path / "trial" / "recording" / record.bag)
    assert recorded.props.tolist() == client.truth.contents.tolist()


@pytest.mark.slow
def test_other_weights_drive_one_episode_only(rig, tmp_path):
    client, blind = rig.client, Policy.load("lift")
    blind.network.presence[-1].bias.data -= 1e4
    blind.save(tmp_path / "blind")
    bench = GraphCell(client, load_card("lift"))
    bench.call_operator("", 0, (0.66, 0.02, 0.2))
    attempt, _ = bench.attempt(tmp_path / "blind")
    assert attempt.outcome == "no_object" and len(attempt.images) >= 14
    seen = {"image": attempt.images, "state": attempt.states}
    assert attempt.actions == pytest.approx(blind.act(seen), abs=1e-5)
    with pytest.raises(GraspError, match="more than weights"):
        client.try_policy(find_policy("bin-maps"))
    rig.lift()
    assert not bench.handle("put_down", (0.66, 0.08, 0.0))
    rig.pause(0.3)
    assert client.truth.scene[8:11] == pytest.approx([0.66, 0.08, 0.02], abs=0.01)


@pytest.mark.slow
def test_a_stop_from_someone_else_pauses_a_trial(rig, tmp_path):
    client = rig.client
    button = client.node.create_client(Trigger, "sim_twin/stop")
    rig.until(button.service_is_ready)
    plan = Plan(protocol="random", episodes=3, seed=0, attach=True, arguments={})
    log, before = TrialLog.create(tmp_path / "trial", plan), rig.status.episode

    def press_when_under_way(status):
        if status.phase == "running" and status.decisions >= 2:
            button.call_async(Trigger.Request())

    listening = client.node.listen(topics.STATUS, press_when_under_way)
    (record,) = Trial(client, log, attached=True).run()
    client.node.destroy_subscription(listening)
    assert (record.outcome, record.lifted) == ("stopped", False)
    assert (rig.status.episode, rig.status.phase) == (before + 1, "holding")


def test_the_picker_empties_a_bin_on_one_command(start_graph, tmp_path):
    quick = {
        "arm": {"speed_fraction": 0.6, "cabinet_speed_fraction": 0.6},
        "gripper": {"activation_s": 0.5},
        "tray": {"count": 1},
        "camera": SLOW_CAMERA,
    }
    cell = check_cell(merged(load_cell("euro-box").model_dump(), quick, ""), "")
    write_yaml(cell, tmp_path / "box.yaml")
    client = start_graph(policy="bin", cell=str(tmp_path / "box.yaml"), objects="household").client
    plan = Plan(protocol="clear", episodes=1, bins=1, seed=0, attach=True, arguments={})
    log = TrialLog.create(tmp_path / "trial", plan)
    *_, last = Trial(client, log, True).run()
    summary = log.summary()
    assert (summary["objects"], summary["objects_left"], summary["lifted"]) == (1, 0, 1), last
    assert (summary["halts"], summary["faults"], last.why_it_ended) == (0, 0, "the bin is empty")
    assert 50 < summary["picks_per_hour"] < 900 and client.status.picked == 1
    assert len(read_episode(tmp_path / "trial" / "recording" / last.bag).images)
