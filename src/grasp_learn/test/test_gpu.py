"""The learners on a pretended GPU, which has a real one's rules and the CPU's arithmetic."""

from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

from grasp_core.policy import Policy
from grasp_learn.common.trainer import find_trainer
from grasp_learn.runs import checkpoints, runner
from grasp_learn.runs.recipe import load_recipe

CUDA, CPU = torch.device("cuda"), torch.device("cpu")
SMALL = ["worlds=8", "batch=8", "replay=2", "buffer=4096", "samples=48", "check.every=0"]
RCAN = ["rcan.channels=4", "rcan.batch=4"]
CHANGES = {
    "lift": ["empty_share=0.3"],
    "rcan": RCAN,
    "lift-rl": ["sac.random_samples=8", "sight.batch=8"],
    "thesis-cal": ["ppo.steps=3", "ppo.epochs=2"],
    "bin-maps": ["network.channels=4"],
    "bin-qtopt-rcan": [*RCAN, "network.channels=4", "samples=72", "rcan.replay=2"],
}
_CROSSING = {"copy_", "__setitem__", "__set__", "_has_compatible_shallow_copy_type", "_parse_to"}
_WAITING = {"item", "tolist", "__bool__", "__float__", "nonzero", "cpu", "numpy"}


def tensors(tree):
    return [each for each in tree_leaves(tree) if isinstance(each, torch.Tensor)]


def is_far(tensor):
    return getattr(tensor.untyped_storage(), "far", False)


class PretendedGpu(TorchFunctionMode):
    """Marks the storages that would be on the GPU, and refuses what CUDA would."""

    capturing, replays = False, 0

    def __torch_function__(self, function, _, arguments=(), options=None):
        options, name = dict(options or {}), function.__name__
        name = function.__self__.__name__ if name == "__get__" else name
        given = tensors(arguments[0] if name == "__deepcopy__" else (arguments, options))
        far, near = [*filter(is_far, given)], [t for t in given if t.dim() and not is_far(t)]
        if name in ("device", "is_cpu") and far:
            return CUDA if name == "device" else False
        if name in ("_parse_to", "device"):
            return function(*arguments, **options)
        if name == "to":
            like = [each for each in (*arguments[1:], *options.values()) if each is not None]
            target = next(
                (t for t in like if isinstance(t, torch.device | str | torch.Tensor)), None
            )
        else:
            target = CPU if name == "cpu" else options.get("device")
        if isinstance(target, torch.Tensor):
            target = CUDA if is_far(target) else CPU
        assert not (far and name in ("numpy", "__array__") and not options.get("force")), name
        indexed = name == "__getitem__" and is_far(given[0])
        assert not (far and near) or indexed or target or name in _CROSSING, f"{name} mixes devices"
        if self.capturing:
            masked = indexed and any(each.dtype == torch.bool for each in given[1:])
            uploads = near or name in ("tensor", "as_tensor", "new_tensor")
            assert not (masked or uploads or name in _WAITING), f"{name} cannot be in a graph"

        def on_cpu(value):
            return CPU if isinstance(value, torch.device) else value

        result = function(*map(on_cpu, arguments), **{k: on_cpu(v) for k, v in options.items()})
        goes_far = torch.device(target).type == "cuda" if target else bool(far)
        if target and (not given or is_far(given[0]) != goes_far):
            result = result.clone()
        if target or name not in _CROSSING:
            for each in tensors(result):
                each.untyped_storage().far = goes_far
        return result


class PretendedGraph(TorchDispatchMode):
    """Repeats the recorded operations on the very same tensors, as a CUDA graph does."""

    def __init__(self, gpu):
        super().__init__()
        self._gpu, self._recorded, self._is_fresh = gpu, [], True

    def __torch_dispatch__(self, function, _, arguments=(), options=None):
        result = function(*arguments, **(options or {}))
        if not function.is_view and function.namespace == "aten":
            held = tree_map(
                lambda t: t.detach() if torch.is_tensor(t) else t,
                (arguments, options or {}, result),
            )
            self._recorded.append((function, *held))
        return result

    def replay(self):
        self._gpu.replays += 1
        with torch.no_grad(), torch._C.DisableTorchFunction():
            for function, arguments, options, result in self._recorded * (not self._is_fresh):
                for old, new in zip(
                    tensors(result), tensors(function(*arguments, **options)), strict=True
                ):
                    old.copy_(new)
        self._is_fresh = False  # recording has run it once already


@contextmanager
def pretended_gpu(free_bytes=10**11):
    gpu = PretendedGpu()

    @contextmanager
    def capture(graph, stream):
        gpu.capturing = True
        with graph:
            yield
        gpu.capturing = False

    pretences = {
        "is_available": lambda: True,
        "is_current_stream_capturing": lambda: False,
        "mem_get_info": lambda: (free_bytes, free_bytes),
        "CUDAGraph": lambda: PretendedGraph(gpu),
        "graph": capture,
        "Stream": SimpleNamespace,
        "stream": nullcontext,
        "synchronize": lambda: None,
    }
    with pytest.MonkeyPatch.context() as patch, gpu:
        for name, pretence in pretences.items():
            patch.setattr(torch.cuda, name, pretence)
        yield gpu


@pytest.fixture(autouse=True)
def in_float32(monkeypatch):
    monkeypatch.setattr("grasp_policy.networks.precision._IS_NATIVE", False)


def test_the_pretence_refuses_what_cuda_would():
    with pretended_gpu():
        there = torch.ones(2, device=CUDA)
        for misuse in (lambda: there + torch.ones(2), there.numpy, lambda: np.asarray(2 * there)):
            with pytest.raises(AssertionError):
                misuse()
        assert there.cpu().numpy().tolist() == [1, 1] and there.device == CUDA


@pytest.mark.parametrize("name", CHANGES)
def test_each_method_learns_the_same_on_a_gpu(name, tmp_path):
    recipe = load_recipe(name, [*SMALL, *CHANGES[name]])
    runner.train(recipe, cell := recipe.load_cell(None), 0, tmp_path / "cpu")
    with pretended_gpu() as gpu:
        runner.train(recipe, cell, 0, tmp_path / "gpu")
    assert gpu.replays
    torch.testing.assert_close(*(Policy.load(tmp_path / each).weights() for each in ("cpu", "gpu")))


@pytest.mark.parametrize("free_bytes", [10**6, 10**11])
def test_a_run_moves_between_cpu_and_gpu_whether_or_not_its_samples_fit(free_bytes, tmp_path):
    recipe = load_recipe("lift-quick", SMALL)
    for turn, machine in enumerate((nullcontext(), pretended_gpu(free_bytes), nullcontext())):
        with machine:
            trainer = find_trainer(recipe)(recipe, recipe.load_cell(None), 0, 16 * turn)
            if saved := checkpoints.load_checkpoint(tmp_path):
                trainer.restore(saved)
            assert np.isfinite([trainer.round()["loss/heat"] for _ in range(2)]).all()
            images = trainer._learner.buffer._columns["image"]
            assert is_far(images) == (turn == 1 and free_bytes > 10**9)
            checkpoints.save_checkpoint(tmp_path, state := trainer.state())
    assert state["optimiser"]["state"][0]["step"] == 12
