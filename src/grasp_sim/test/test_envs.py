import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env as check_for_sb3

from grasp_core.errors import GraspError
from grasp_sim.sb3 import LiftVecEnv
from grasp_sim.teacher import teach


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
    ],
)
def test_a_misspelt_option_gets_a_suggestion(options, message):
    with pytest.raises(GraspError, match=message):
        gymnasium.make("grasp/Lift-v0", **options)
