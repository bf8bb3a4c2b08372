import numpy as np
import pytest
import torch

from grasp_core.cell import BIN_CELL, load_cell
from grasp_core.errors import GraspError
from grasp_core.policy import Policy
from grasp_core.policy_card import load_card
from grasp_core.tasks.tray_grid import ANGLES, TrayGrid
from grasp_learn.algorithms.grasp_maps.trainer import GraspMapsTrainer
from grasp_learn.algorithms.qtopt.replay_buffer import ENDED, TRUNCATED, ReplayBuffer
from grasp_learn.algorithms.qtopt.trainer import QtOptTrainer
from grasp_learn.evaluation.evaluate import evaluate, task_for
from grasp_learn.runs import runner
from grasp_learn.runs.recipe import load_recipe
from grasp_policy.networks.q import END, TOGGLE, TrunkOutput, as_actions, as_options, best_options

CELL = load_cell(BIN_CELL)
SMALL = ["worlds=8", "batch=8", "replay=1", "buffer=4096", "network.channels=4", "check.every=0"]


def test_cem_finds_a_narrow_peak_or_a_better_toggle():
    peaks = torch.tensor([[0.5, -0.3, 0.1, 0.7], [-0.6, 0.0, 0.2, 0.0]])

    def value(options):
        moves = 1 - (options[..., :4] - peaks[:, None]).norm(dim=-1)
        toggles = torch.tensor([[-9.0], [2.0]]).expand_as(moves)
        return torch.where(options[..., TOGGLE] > 0, toggles, moves - 9 * options[..., END])

    noise = torch.randn((4, 2, 64, 4), generator=torch.Generator().manual_seed(0))
    move, toggle = best_options(value, noise)[:, 0]
    assert move.tolist() == pytest.approx([*peaks[0].tolist(), 0, 0], abs=0.12)
    assert toggle.tolist() == [0, 0, 0, 0, 1, 0]


def test_options_and_actions_say_the_same():
    options = torch.tensor([[0.5, -0.2, 1, -0.5, 0, 0], [0, 0, 0, 0, 1, 0], [0, 0, 0, 0, 0, 1]])
    state = torch.zeros(3, 12)
    state[1:, 10] = 1  # closing
    expected = [[0.125, -0.008, 1, -0.25, -1, -1], [0, 0, 0, 0, -1, -1], [0, 0, 0, 0, 1, 1]]
    assert as_actions(options, state).numpy() == pytest.approx(np.array(expected))
    assert as_options(as_actions(options, state), state).numpy() == pytest.approx(options, abs=1e-6)


def test_a_full_replay_pairs_each_state_with_its_true_successor(tmp_path):
    replay, rng = ReplayBuffer(50), np.random.default_rng(0)
    for step in range(31):
        names = 100 * np.arange(4) + step
        ahead = rng.choice([4, ENDED, TRUNCATED], 4, p=[0.6, 0.2, 0.2])
        replay.add({"flat": names, "state": names, "ahead": ahead})
    replay.save(tmp_path, card := load_card("bin-maps"))
    for each in (replay, ReplayBuffer.load(tmp_path, card)):
        batch = each.sample(400, rng)
        assert len(each) == 50 and (batch["ahead"] > 0).sum() > 100 and (batch["ahead"] >= 0).all()
        assert torch.equal(batch["next_flat"], batch["flat"] + (batch["ahead"] > 0))
    with pytest.raises(GraspError, match="another cell"):
        ReplayBuffer.load(tmp_path, load_card("lift"))


def test_targets_take_the_smaller_of_two_lagged_values():
    trainer = QtOptTrainer(load_recipe("bin-qtopt", SMALL), CELL, 0)
    for network, value in zip((trainer._network, *trainer._targets), (0.5, 0.9, 0.3), strict=True):
        torch.nn.init.zeros_(network.head[-1].weight)
        torch.nn.init.constant_(network.head[-1].bias, np.log(value / (1 - value)))
    flat, state = torch.zeros((3, 80, 96, 3), dtype=torch.uint8), torch.ones(3, 12)
    batch = {"flat": flat, "state": state, "next_flat": flat, "next_state": state}
    batch |= {"option": torch.zeros(3, 6), "ahead": torch.tensor([8, 0, 0])}
    batch["lifted"] = torch.tensor([False, True, False])
    trainer._bellman(trainer._with_noise(batch))[0].backward()
    # The log loss's slope on a logit is the value less its target.
    targets = np.array([0.96 * 0.3 - 0.01, 1, 0])
    assert trainer._network.head[-1].bias.grad.item() == pytest.approx(
        (0.5 - targets).sum(), abs=1e-4
    )


def test_the_head_reads_the_grasp_map_at_the_options_place_and_heading():
    network, grid = Policy(load_recipe("bin-qtopt").card(CELL)).network, TrayGrid(CELL)
    grasps = torch.full((1, 2 * ANGLES, *grid.shape), -8.0)
    grasps[0, 9, 12:15, 29:32] = 8.0
    no_promise = 0 * grasps[:, :1], torch.zeros(1, 1)
    seen = TrunkOutput(torch.zeros(1, 4, *grid.shape), torch.zeros(1, 2, 3), grasps, *no_promise)
    state = torch.tensor([[*grid.to_base(grid.centres()[13, 20]), 0.2, 0, 1, 0, 0, 0, -1, 1, 0, 0]])
    there = [0, (0.1 / 0.25) ** (1 / 3), 0, -((np.pi / 4 / 1.6) ** 0.5), 0, 0]  # 135° is -45°
    options = torch.tensor([there]) * torch.tensor(
        [[1, 1, 1, s, 1, 1] for s in (1, -1)] + [[1, 0, 1, 1, 1, 1]]
    )
    network.head = torch.nn.Identity()
    network.head.register_forward_hook(lambda _, inputs, __: inputs[0][..., -6:])  # the grip first
    assert network(seen, state.float(), options[None].float())[0].tolist() == pytest.approx(
        [5, -3, -3], abs=0.01
    )


def test_an_episode_that_goes_round_in_circles_ends_with_nothing(monkeypatch):
    trainer = QtOptTrainer(load_recipe("bin-qtopt", SMALL), CELL, 0)
    options = torch.zeros(8, 6)
    options[:4, TOGGLE], options[4:, 1] = 1, 0.4
    monkeypatch.setattr(trainer, "_explore", lambda *_: options)
    first, second = (trainer.collect().samples["ahead"].tolist() for _ in range(2))
    assert first == [8] * 8 and second == [ENDED] * 4 + [8] * 4


def test_qtopt_trains_behind_its_own_generator_and_again_offline(tmp_path):
    recipe = load_recipe(
        "bin-qtopt-rcan",
        [*SMALL, "samples=80", "rcan.channels=4", "rcan.batch=4", "qtopt.save_buffer=true"],
    )
    runner.train(recipe, CELL, 0, tmp_path / "a")
    policy = Policy.load(tmp_path / "a")
    (task := task_for(policy.card, 2, "heavy", "mujoco", np.random.default_rng(0))).reset(task.all)
    seen = task.observe(task.all)
    assert np.array_equal(policy.look(seen["image"])[..., 3:], seen["image"])
    assert policy.act(seen).shape == (2, 6) and np.array_equal(policy.act(seen), policy.act(seen))

    offline = [
        f"qtopt.offline={tmp_path / 'a'}",
        f"generator={tmp_path / 'a'}",
        "qtopt.generator_share=0",
    ]
    recipe = load_recipe("bin-qtopt-rcan", [*SMALL, "samples=32", *offline])
    before = QtOptTrainer(recipe, CELL, 0).policy().weights()["head.0.weight"]
    summary = runner.train(recipe, CELL, 0, tmp_path / "b")
    assert summary["control_periods"] == 0
    assert not torch.equal(Policy.load(tmp_path / "b").weights()["head.0.weight"], before)


@pytest.mark.parametrize(
    ("name", "kind"), [("bin-maps", GraspMapsTrainer), ("bin-qtopt", QtOptTrainer)]
)
def test_a_run_resumes_with_all_that_it_has_learnt(name, kind):
    first = kind(recipe := load_recipe(name, SMALL), CELL, 0)
    for _ in range(6):
        first.round()
    second = kind(recipe, CELL, 1, first.samples)
    second.restore(first.state())
    torch.testing.assert_close(second.policy().weights(), first.policy().weights())
    assert len(second._learner.buffer) == 48 and np.isfinite(second.round()["loss/drift"])


def test_the_shipped_policy_beats_blind_grasps_and_needs_its_camera():
    policy = Policy.load("bin-maps")
    assert evaluate(policy, 30, seed=5)["lifted"] >= 24
    assert evaluate(policy, 30, seed=5, at_random=True)["lifted"] <= 10
    assert evaluate(policy, 6, seed=5, looks=["black"])["lifted"] <= 1


def test_after_an_empty_grasp_it_opens_and_tries_again():
    policy = Policy.load("bin-maps")
    (task := task_for(policy.card, 8, "plain", "mujoco", np.random.default_rng(1))).reset(task.all)
    task.step(task.all, np.tile([0, 0, -0.4, 0, 1.0], (8, 1)))  # closes on air
    lifted, worlds = 0, task.all[task.worlds.halt == 0]
    assert not task.worlds.fingers.read(worlds).holding.any()
    while len(worlds):
        outcome = task.step(worlds, policy.act(task.observe(worlds)))
        lifted, worlds = lifted + outcome.lifted.sum(), worlds[~outcome.over]
    assert lifted >= 6
