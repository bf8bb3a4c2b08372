import gc
import weakref

import pytest
from stable_baselines3.common.buffers import BaseBuffer

from grasp_learn.common.buffer import Buffer
from grasp_learn.common.trainer import find_trainer
from grasp_learn.runs.recipe import load_recipe

SMALL = "image_size=36", "worlds=2", "batch=2", "samples=8", "engine=mujoco", "ppo.steps=2"


@pytest.mark.parametrize(
    "name", ["lift-quick", "rcan", "lift-rl", "thesis-cal", "bin-maps", "bin-qtopt"]
)
def test_a_finished_trainer_frees_its_samples_without_a_collection(name):
    def buffers():
        return [weakref.ref(each) for each in gc.get_objects() if issubclass(type(each), kinds)]

    recipe, kinds = load_recipe(name, SMALL), (Buffer, BaseBuffer)
    gc.collect()
    gc.disable()
    try:
        others = buffers()
        trainer = find_trainer(recipe)(recipe, recipe.changed(recipe.load_cell(None)), 0)
        trainer.round()
        own = [each for each in buffers() if each not in others]
        del trainer
        assert own and not any(each() is not None for each in own)
    finally:
        gc.enable()
