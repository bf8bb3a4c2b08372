"""What the Stable-Baselines3 trainers share: the environment, stepping, state and export."""

from collections import deque
from collections.abc import Callable
from operator import attrgetter
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import ConvertCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper, VecNormalize
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn
from torch import Tensor, nn

from grasp_core.sensors.observation import Observed
from grasp_learn.common.gpu import restore
from grasp_learn.common.trainer import Metrics, State, Trainer
from grasp_learn.distributed.ray_vec_env import RayVecEnv
from grasp_policy.networks.keypoints import KeypointNetwork
from grasp_policy.networks.published import FEATURES, STATE_CLIP, Encoder, PublishedNetwork
from grasp_sim.sb3 import LiftVecEnv

# Its checks wait for the GPU, which a CUDA graph cannot.
torch.distributions.Distribution.set_default_validate_args(False)


class Episodes(VecEnvWrapper):
    """Keeps score, and flattens images so that Stable-Baselines3 leaves them as they are."""

    def __init__(self, envs: VecEnv) -> None:
        space = envs.observation_space
        if isinstance(space, spaces.Dict):
            space = spaces.Dict({key: spaces.flatten_space(each) for key, each in space.items()})
        super().__init__(envs, space)
        self._returns = np.zeros(envs.num_envs)
        self._recent: deque[tuple[bool, bool, float]] = deque(maxlen=200)

    def metrics(self) -> Metrics:
        names = "episodes/lifted", "episodes/halted", "episodes/return"
        return dict(zip(names, np.mean(self._recent or [(0, 0, 0)], axis=0), strict=True))

    def reset(self) -> Any:
        self._returns[:] = 0
        return _flat(self.venv.reset(), self.num_envs, -1)

    def step_wait(self) -> VecEnvStepReturn:
        observation, rewards, ended, infos = self.venv.step_wait()
        self._returns += rewards
        for world in np.flatnonzero(ended):
            info = infos[world]
            self._recent.append((info["is_success"], info["halted"], self._returns[world]))
            info["terminal_observation"] = _flat(info["terminal_observation"], -1)
        self._returns[ended] = 0
        return _flat(observation, self.num_envs, -1), rewards, ended, infos


def _flat(observation: Any, *shape: int) -> Any:
    if not isinstance(observation, dict):
        return observation
    return {key: rows.reshape(shape) for key, rows in observation.items()}


class Features(BaseFeaturesExtractor):
    """The published network's encoder, as a Stable-Baselines3 features extractor."""

    def __init__(self, space: spaces.Dict, image_size: int, observed: Observed) -> None:
        super().__init__(space, FEATURES)
        self.encoder = Encoder(image_size, observed)

    def forward(self, observation: dict[str, Tensor]) -> Tensor:
        state = observation["state"]
        return self.encoder.forward(observation.get("image", state), state)


class Sb3Trainer(Trainer):
    """A trainer around a Stable-Baselines3 model.

    Subclasses give their environment to `_use`, and then their model to `_start`.
    """

    _model: BaseAlgorithm

    def state(self) -> State:
        state: State = {"parameters": self._model.get_parameters()}
        if normaliser := self._model.get_vec_normalize_env():
            state["normalisation"] = [
                [torch.tensor(value) for value in (each.mean, each.var, each.count)]
                for each in _statistics(normaliser)
            ]
        return state

    def restore(self, state: State) -> None:
        for name, saved in state["parameters"].items():
            restore(attrgetter(name)(self._model), saved)
        self._model.num_timesteps = self.samples
        if normaliser := self._model.get_vec_normalize_env():
            for each, saved in zip(_statistics(normaliser), state["normalisation"], strict=True):
                each.mean, each.var, each.count = (value.numpy().copy() for value in saved)

    def _env_options(self) -> dict[str, Any]:
        recipe = self.recipe
        shared = recipe.model_dump(include={"look", "image_size", "crop", "engine", "horizon"})
        own = {
            "cell": self._policy.card.cell,
            "camera": recipe.observe.image,
            "rules": recipe.rules,
        }
        return shared | own | recipe.action.model_dump()

    def _plain_envs(self) -> LiftVecEnv:
        if self.recipe.actors:
            return RayVecEnv(self.recipe.actor_worlds, self.rng, **self._env_options())
        return LiftVecEnv(self.recipe.worlds, **self._env_options())

    def _use(self, envs: VecEnv) -> None:
        assert isinstance(envs.unwrapped, LiftVecEnv)
        self.task, self._episodes = envs.unwrapped.task, Episodes(envs)

    def _start(self, model: BaseAlgorithm) -> None:
        self._model = model
        model.set_logger(Logger(None, []))

    def _seed(self) -> int:
        return int(self.rng.integers(2**31))

    def _normalised(self) -> VecNormalize:
        return VecNormalize(
            self._episodes, clip_obs=STATE_CLIP, gamma=self.recipe.discount, norm_obs_keys=["state"]
        )

    def _published_features(self) -> dict[str, Any]:
        """The policy's arguments for the published network."""
        sizes = {"image_size": self.recipe.image_size, "observed": self.recipe.observe}
        return {
            "features_extractor_class": Features,
            "features_extractor_kwargs": sizes,
            "activation_fn": nn.Tanh,
        }

    def _learn(self, samples: int, after_step: Callable[..., bool] | None = None) -> Metrics:
        model, callback = self._model, ConvertCallback(after_step)
        model.learn(samples, callback, log_interval=None, reset_num_timesteps=False)  # type: ignore[arg-type]
        callback.locals.clear()  # they hold the callback itself, and the model
        self.samples = model.num_timesteps
        return self._episodes.metrics() | model.logger.name_to_value

    def _export(self, features: Any, layers: list[nn.Module]) -> None:
        """Copy the actor, and the normalisation that it has now, into the policy."""
        network, normaliser = self._policy.network, self._model.get_vec_normalize_env()
        assert isinstance(network, KeypointNetwork | PublishedNetwork)
        network.decide.load_state_dict(nn.Sequential(*layers).state_dict())
        if isinstance(network, PublishedNetwork) and normaliser:
            seen = _statistics(normaliser)[0]
            network.encoder.load_state_dict(features.encoder.state_dict())
            network.state_mean[:] = torch.from_numpy(seen.mean)
            network.state_scale[:] = torch.from_numpy(np.sqrt(seen.var + normaliser.epsilon))


def _statistics(normaliser: VecNormalize) -> list[Any]:
    """The running means and variances of the state and of the return."""
    assert isinstance(normaliser.obs_rms, dict)
    return [normaliser.obs_rms["state"], normaliser.ret_rms]
