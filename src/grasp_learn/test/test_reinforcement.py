import copy

import numpy as np
import pytest
import torch
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.utils import obs_as_tensor, set_random_seed

from grasp_core.cell import load_cell
from grasp_core.errors import GraspError
from grasp_core.policy import Policy
from grasp_learn.algorithms.ppo.image_buffer import RolloutImageBuffer
from grasp_learn.common.trainer import InterruptedRoundError, find_trainer
from grasp_learn.runs.checkpoints import load_checkpoint, save_checkpoint
from grasp_learn.runs.recipe import load_recipe
from grasp_sim.sb3 import LiftVecEnv

CELL = load_cell()
SMALL = ["worlds=4", "batch=8", "samples=400", "horizon=3", "image_size=36"]
OFF_POLICY = [*SMALL, "replay=2", "sac.random_samples=4", "sight.batch=4"]
RECIPES = {
    "ppo": load_recipe("thesis-cal", [*SMALL, "ppo.steps=4", "ppo.epochs=2"]),
    "sac": load_recipe("thesis-cal", [*OFF_POLICY, "method=sac"]),
    "lift-rl": load_recipe("lift-rl", OFF_POLICY),
    "distil": load_recipe("lift-quick", SMALL),
}


def trained(recipe, seed=0, rounds=4):
    trainer = find_trainer(recipe)(recipe, CELL, seed)
    for _ in range(rounds):
        trainer.round()
    return trainer


def same(one, other):
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(same(one[key], other[key]) for key in one)
    if isinstance(one, list | tuple):
        return len(one) == len(other) and all(map(same, one, other))
    return torch.equal(one, other) if isinstance(one, torch.Tensor) else one == other


@pytest.mark.parametrize("name", ["ppo", "sac", "lift-rl"])
def test_an_exported_policy_acts_as_stable_baselines_does(name, tmp_path):
    trainer = trained(RECIPES[name])
    trainer.policy().save(tmp_path)
    model, task, rng = trainer._model, trainer.task, copy.deepcopy(trainer.task.rng)
    seen, task.rng = task.observe(task.all), rng  # so that the next image has the same noise
    if normaliser := model.get_vec_normalize_env():
        images = seen["image"].reshape(4, -1)
        theirs = normaliser.normalize_obs(seen | {"image": images})
    else:
        theirs = model.env.unwrapped.observe(task.all)
    with torch.no_grad():
        expected = model.policy._predict(obs_as_tensor(theirs, "cpu"), True).clamp(-1, 1)
    assert Policy.load(tmp_path).act(seen) == pytest.approx(expected.numpy(), abs=1e-6)
    assert np.ptp(expected.numpy(), axis=0).min() > 1e-5


def test_only_a_ppo_policy_samples_and_it_has_the_trainers_spread(tmp_path):
    trainer, rng = trained(RECIPES["ppo"], rounds=1), np.random.default_rng(0)
    trainer._model.policy.log_std.data[:] = np.log(0.2)
    trainer.round()
    trainer.policy().save(tmp_path)
    policy, seen = Policy.load(tmp_path), trainer.task.observe(np.zeros(200, int))
    strays = policy.sample(seen, rng).actions - policy.act(seen)
    assert (strays.mean(), strays.std()) == pytest.approx((0, 0.2), abs=0.02)
    with pytest.raises(GraspError, match="only a PPO policy"):
        Policy.load("lift").sample(seen | {"image": np.zeros((200, 84, 84, 3), np.uint8)}, rng)


@pytest.mark.parametrize("name", RECIPES)
def test_a_seed_gives_one_run_and_a_checkpoint_brings_all_of_it_back(name, tmp_path):
    recipe = RECIPES[name]
    first = trained(recipe, rounds=3)
    assert same(first.state(), trained(recipe, rounds=3).state())
    assert not same(first.state(), trained(recipe, seed=1, rounds=3).state())
    save_checkpoint(tmp_path, first.state())
    resumed = find_trainer(recipe)(recipe, CELL, 0, first.samples)
    assert not same(first.state(), resumed.state())
    resumed.restore(load_checkpoint(tmp_path))
    assert same(first.state(), resumed.state())
    rates = [each.round().get("train/learning_rate") for each in (first, resumed)]
    assert rates[0] == rates[1] and first.samples == resumed.samples


@pytest.mark.parametrize("name", ["ppo", "sac", "lift-rl"])
def test_an_update_is_that_of_stable_baselines(name, monkeypatch):
    monkeypatch.setattr("grasp_policy.networks.precision._IS_NATIVE", False)
    changes = {"batch": 16, "learning_rate": 0.003}  # all of a rollout, so its order is no matter
    trainers = [trained(RECIPES[name].model_copy(update=changes)) for _ in range(2)]
    models = [trainer._model for trainer in trainers]
    stock, arguments = (PPO, ()) if name == "ppo" else (SAC, (1, 8))
    before = copy.deepcopy(models[0].policy.state_dict())
    for model, kind in zip(models, (type(models[0]), stock), strict=True):
        set_random_seed(0)
        for _ in range(3):
            kind.train(model, *arguments)
    ours, theirs = (model.policy.state_dict() for model in models)
    torch.testing.assert_close(ours, theirs, atol=2e-5, rtol=0)
    assert max((ours[key] - before[key]).abs().max() for key in ours) > 2e-3
    logs = [model.logger.name_to_value for model in models]
    for key in logs[0].keys() - {"train/loss", "train/approx_kl"}:  # its are of the last epoch
        assert logs[0][key] == pytest.approx(logs[1][key], abs=1e-4), key


def test_an_index_gives_back_its_image_for_a_whole_rollout():
    plain, other = (LiftVecEnv(3, image_size=36, horizon=2) for _ in range(2))
    image_buffer, actions, kept = RolloutImageBuffer(other, 4), np.full((3, 5), -0.5), []
    plain.seed(0), other.seed(0)
    kept.append((plain.reset(), image_buffer.reset()))
    for _ in range(7):
        (seen, _, ended, infos), (indexed, _, _, others) = (
            plain.step(actions),
            image_buffer.step(actions),
        )
        kept.append((seen, indexed))
        lasts = [
            [each[world]["terminal_observation"] for each in (infos, others)]
            for world in np.flatnonzero(ended)
        ]
        for seen, indexed in kept[-5:] + lasts:
            images = image_buffer.fetch(torch.from_numpy(indexed["image"]).view(-1, 1))
            assert np.array_equal(images.squeeze(), seen["image"])


def test_ppo_lets_its_rate_fall():
    trainer = trained(RECIPES["ppo"], rounds=1)
    assert trainer.round()["train/learning_rate"] == pytest.approx(1e-4 * (1 - 16 / 400))


def test_an_update_that_is_given_up_leaves_no_trace():
    trainer, batches = trained(RECIPES["ppo"], rounds=1), iter([False, True])
    before, check = copy.deepcopy(trainer.state()), trainer._model.before_batch
    trainer._model.before_batch = lambda: (
        next(batches) and trainer.stopping.set(),
        check(),
    )
    with pytest.raises(InterruptedRoundError):
        trainer.round()
    assert trainer.samples == 16 and same(before, trainer.state())


@pytest.mark.parametrize("off", ["image", "position"])
def test_an_observation_that_is_switched_off_has_no_effect(off):
    recipe = load_recipe("thesis", [*SMALL, "ppo.steps=2", f"observe.{off}=false"])
    trainer = trained(recipe, rounds=1)
    seen, policy = trainer.task.observe(trainer.task.all), trainer.policy()
    moved = seen["state"] + np.float32(0.1) * (np.arange(12) < 3)
    changes = {"image": {"image": 255 - seen["image"]}, "position": {"state": moved}}
    for part, change in changes.items():
        assert np.array_equal(policy.act(seen), policy.act(seen | change)) == (part == off)


@pytest.mark.parametrize(
    ("name", "axes", "update", "look", "camera_x", "joint_7"),
    [
        ("cus", 4, 131_072, "published-fixed", 1.45, 3.054),
        ("cus-dr", 4, 196_608, "published", 1.45, 3.054),
        ("cus-jolim", 4, 131_072, "published-fixed", 1.45, 1.83),
        ("cal", 4, 131_072, "published-fixed", 1.422578, 3.054),
        ("cal-dr", 4, 196_608, "published", 1.422578, 3.054),
        ("cal-aclim", 3, 131_072, "published-fixed", 1.422578, 3.054),
        ("cal-aclim-dr", 3, 196_608, "published", 1.422578, 3.054),
    ],
)
@pytest.mark.parametrize("engine", ["mujoco", "warp"])
def test_the_seven_agents(name, axes, update, look, camera_x, joint_7, engine):
    recipe = load_recipe(f"thesis-{name}", [f"engine={engine}"])
    assert (recipe.worlds == 64) == (engine == "mujoco")
    card = recipe.card(recipe.changed(CELL))
    assert (card.action.axes, recipe.worlds * recipe.ppo.steps, recipe.look) == (axes, update, look)
    assert (card.cell.camera.position_m[0], card.rules.joint_7_rad) == (camera_x, joint_7)
    assert recipe.check.every == 2 * update and card.action.step_mode == "settle"
    assert card.cell.arm == CELL.arm and card.observe.columns == [0, 1, 2, 9]
    assert np.degrees(2 * np.arctan(42 / card.view.lens(CELL.camera)[1])) == pytest.approx(36, 1e-3)


def test_a_recipe_builds_on_a_file_beside_it(tmp_path):
    (tmp_path / "mine.yaml").write_text("Base: lab.yaml\nPPO: {Epochs: 3}\n")
    (tmp_path / "lab.yaml").write_text("base: thesis-cal-dr\ncell: {object: {size_m: 0.03}}\n")
    recipe = load_recipe(tmp_path / "mine.yaml")
    assert (recipe.ppo.epochs, recipe.ppo.steps) == (3, 3072)
    assert recipe.changed(CELL).object.size_m == 0.03


def test_values_for_warp_give_way_to_later_files_and_to_set(tmp_path):
    (tmp_path / "lab.yaml").write_text("worlds: 8\nOn_Warp: {Worlds: 800, batch: 80, replay: 8}")
    (tmp_path / "mine.yaml").write_text("base: lab.yaml\nengine: Warp\nbatch: 7")

    def values(*changes):
        recipe = load_recipe(tmp_path / "mine.yaml", changes)
        return recipe.worlds, recipe.batch, recipe.replay

    assert values() == (800, 7, 8) and values("replay=3") == (800, 7, 3)
    assert values("engine=mujoco") == (8, 7, 4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("base: mine.yaml", "circle"),
        ("base: thesis-kal", "did you mean 'thesis-cal'"),
        ("bsae: thesis", "did you mean 'base'"),
        ("base: thesis\nworlds: 2\nWorlds: 3", "given twice"),
        ("on_warp: {wrlds: 512}", "did you mean 'worlds'"),
        ("on_warp: {base: lift}", "on_warp cannot change base"),
        ("engine: wrap", "did you mean 'warp'"),
        ("on_warp: 512", "on_warp: Input should be a valid dictionary"),
        ("method: ppo", "needs network.kind published"),
        ("observe: {image: false}", "only network.kind published"),
        ("base: thesis\nobserve: {image: false, position: false, opening: false}", "something"),
        ("cell: {objct: {size_m: 0.03}}", "did you mean 'object'"),
    ],
)
def test_a_bad_recipe_is_named(text, message, tmp_path):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(GraspError, match=message):
        load_recipe(tmp_path / "mine.yaml").changed(CELL)


def test_a_checkpoint_runs_no_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    save_checkpoint(tmp_path, {"trap": Trap()})
    with pytest.raises(GraspError, match="damaged"):
        load_checkpoint(tmp_path)
    assert not (tmp_path / "sprung").exists()
