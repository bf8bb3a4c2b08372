import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env as check_for_sb3
from stable_baselines3.common.vec_env import VecMonitor

from grasp_core.errors import GraspError
from grasp_sim.sb3 import BinVecEnv, LiftVecEnv
from grasp_sim.tasks.lift.teacher import teach


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [{}, {"axes": 6, "step_mode": "settle"}, {"camera": False}])
def test_the_environment_checks_pass(options):
    env = gymnasium.make("grasp/Lift-v0", **options).unwrapped
    check_env(env)
    check_for_sb3(env)
    assert ("image" in env.observation_space.spaces) == options.get("camera", True)


def rollout(seed, threads):
    envs = gymnasium.make_vec("grasp/Lift-v0", 16, threads=threads)
    envs.reset(seed=seed)
    envs.action_space.seed(0)
    for _ in range(15):
        observation = envs.step(envs.action_space.sample())[0]
    assert observation in envs.observation_space
    return np.concatenate([values.ravel() for values in observation.values()])


def test_a_seed_gives_the_same_run_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr("grasp_sim.threads._LEAST_SHARE_US", 0.1)  # so that all work is spread
    assert np.array_equal(rollout(1, 1), rollout(1, 2))
    assert not np.array_equal(rollout(1, 1), rollout(2, 1))


def test_a_vector_world_resets_on_the_step_after_it_ends():
    envs = gymnasium.make_vec("grasp/Lift-v0", 1, camera=False)
    envs.reset(seed=0)
    ended = np.zeros(1, bool)
    while not ended[0]:
        _, reward, ended, _, info = envs.step(teach(envs.task, envs.task.all))
    assert info["is_success"][0] and reward[0] > 0.9
    observation, reward, ended, _, _ = envs.step(np.ones((1, 5)))
    assert (reward[0], ended[0], observation["state"][0, 9]) == (0, False, 1)


def test_sb3_trains_on_the_vector_environment_and_sees_last_observations():
    envs = LiftVecEnv(4)
    assert (
        PPO("MultiInputPolicy", envs, n_steps=8, batch_size=32, n_epochs=1).learn(32).num_timesteps
        == 32
    )
    envs.seed(0)
    envs.reset()
    done = np.zeros(4, bool)
    while not done.any():
        observation, _, done, infos = envs.step(teach(envs.task, envs.task.all))
    world = done.argmax()
    assert infos[world]["terminal_observation"]["state"][11] == 1
    assert observation["state"][world, 11] == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"axis": 3}, "did you mean 'axes'"),
        ({"engine": "mujoko"}, "'mujoco'"),
        ({"look": "blak"}, "'black'"),
        ({"imagesize": 64}, "did you mean 'image_size'"),
        ({"qqq": 1}, "choose from cell, look, .*horizon, .*axes"),
        ({"objects": "test"}, "'objects' is an option of grasp/Bin-v0 only"),
        ({"terminate": True}, "'terminate' is an option of grasp/Bin-v0 only"),
        ({"crop": "center"}, "crop: .*'centre'"),
        ({"sensor": "rgba"}, "sensor: .*'rgbd'"),
        ({"rules": "thesis"}, "rules.*'published'"),
        ({"horizon": 0}, "horizon"),
    ],
)
def test_a_misspelt_option_gets_a_suggestion(options, message):
    with pytest.raises(GraspError, match=message):
        gymnasium.make("grasp/Lift-v0", **options)


@pytest.mark.filterwarnings("error")
def test_the_environment_checks_pass_for_the_bin():
    env = gymnasium.make("grasp/Bin-v0", image_size=36, move_m=0.01, turn_rad=0.05).unwrapped
    check_env(env)
    check_for_sb3(env)


def length(env):
    """Of an episode in which the arm stays where it is."""
    env.reset(seed=0)
    still = np.zeros(env.action_space.shape, np.float32)
    return next(step for step in range(1, 400) if np.all(env.step(still)[3]))


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
@pytest.mark.parametrize(
    ("task", "options", "steps"),
    [
        ("Lift", {}, 200),
        ("Lift", {"max_episode_steps": 250}, 250),
        ("Lift", {"horizon": 210}, 210),
        ("Lift", {"horizon": 9, "max_episode_steps": 5}, 5),
        ("Lift", {"horizon": 5, "max_episode_steps": -1}, 5),
        ("Bin", {"max_episode_steps": 25}, 25),
    ],
)
def test_an_episode_is_as_long_as_was_asked(make, task, options, steps):
    assert length(make(f"grasp/{task}-v0", camera=False, **options)) == steps


def test_a_spec_makes_the_same_environment_again():
    spec = gymnasium.make("grasp/Lift-v0", camera=False, max_episode_steps=205).spec
    assert length(gymnasium.make(spec)) == 205


@pytest.mark.parametrize("task", ["Lift", "Bin"])
def test_a_mask_resets_only_its_worlds(task):
    envs = gymnasium.make_vec(f"grasp/{task}-v0", 3, image_size=36, move_m=0.01)
    with pytest.raises(GraspError, match="reset all worlds once"):
        envs.reset(options={"reset_mask": np.array([False, True, False])})
    envs.reset(seed=0)
    before = envs.step(np.full(envs.action_space.shape, -0.5))[0]
    scenes = envs.task.worlds.scenes.copy()
    after, _ = envs.reset(options={"reset_mask": np.array([False, True, False])})
    assert envs.task.decisions.tolist() == [1, 0, 1]
    for old, new in [(scenes, envs.task.worlds.scenes), *((before[k], after[k]) for k in after)]:
        assert [np.array_equal(*rows) for rows in zip(old, new, strict=True)] == [True, False, True]
    with pytest.raises(GraspError, match="3 booleans"):
        envs.reset(options={"reset_mask": np.array([1])})


@pytest.mark.parametrize("task", ["Lift", "Bin"])
def test_a_list_of_seeds_starts_each_world_as_a_single_one(task):
    envs = gymnasium.make_vec(f"grasp/{task}-v0", 3, image_size=36)
    single = gymnasium.make(f"grasp/{task}-v0", image_size=36).unwrapped
    first = envs.reset(seed=[7, None, 5])[0]
    single.reset(seed=5)
    assert envs.task.worlds.scenes[2] == pytest.approx(single.task.worlds.scenes[0])
    assert np.array_equal(envs.reset(seed=[7, None, 5])[0]["image"], first["image"])
    with pytest.raises(GraspError, match="a list of 3"):
        envs.reset(seed=[1, 2])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [LiftVecEnv, BinVecEnv])
def test_sb3_renders_all_worlds_as_one_picture(kind):
    envs = VecMonitor(kind(4, image_size=36, camera=False))
    envs.reset()
    picture = envs.render()
    assert picture.shape == (72, 72, 3)
    assert np.array_equal(picture[:36, 36:], envs.get_images()[1])
    assert not np.array_equal(picture[:36, 36:], picture[:36, :36])
