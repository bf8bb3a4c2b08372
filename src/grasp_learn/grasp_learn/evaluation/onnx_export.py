"""A policy as one ONNX file, checked against torch on simulated images before it is written."""

import logging
import warnings
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from torch import Tensor, nn

from grasp_core.errors import GraspError
from grasp_core.files.folders import replacing
from grasp_core.policy import Policy
from grasp_core.sensors.observation import Observation
from grasp_learn.evaluation.evaluate import task_for
from grasp_learn.evaluation.rehearsal import Rehearsal

_CHECKED, _TOLERANCE = 8, 0.02
# The exporter's lowest opset, and the IR version that goes with it. It would write IR 10 whatever
# the opset, which ONNX Runtime 1.17 refuses.
_OPSET, _IR_VERSION = 18, 8


class _Whole(nn.Module):
    def __init__(self, policy: Policy) -> None:
        super().__init__()
        self.network, self.generator, self._policy = policy.network, policy.generator, policy

    def forward(self, image: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        return self.network.outputs(self._policy.network_image(image), state)


def _examples(policy: Policy) -> Observation:
    """Simulated images and states. The picker's are the patches and features of its best grasps."""
    rng = np.random.default_rng(0)
    if not policy.card.is_picker:
        task = task_for(policy.card, _CHECKED, "random", "mujoco", rng)
        task.reset(task.all)
        return task.observe(task.all)
    (bench := Rehearsal(policy.card, policy.card.cell, objects="train")).set_up(rng)
    bench.run_episode(policy)
    if not (bench.heightmap and len((grasps := policy.planner.grasps(bench.heightmap)).patches)):
        raise GraspError(f"the picker finds no grasp to check the file on: {bench.twin.reason}")
    return {"image": grasps.patches[:_CHECKED], "state": grasps.features[:_CHECKED]}


def export_onnx(policy: Policy, path: Path) -> tuple[list[str], float]:
    """The outputs' names, and the median over the images of their largest difference."""
    seen, whole = _examples(policy), _Whole(policy).eval()
    images, states = (
        torch.from_numpy(seen["image"])[:, None],
        torch.from_numpy(seen["state"])[:, None],
    )
    names = list(policy.network.output_names)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        options = {"input_names": ["image", "state"], "output_names": names, "verbose": False}
        options["opset_version"] = _OPSET
        program = torch.onnx.export(whole, (images[0], states[0]), **options)  # type: ignore[arg-type]
        wanted = [whole(*each) for each in zip(images, states, strict=True)]
    assert program
    model = program.model_proto
    model.ir_version, graph = _IR_VERSION, model.graph
    # These came with IR 10, and name the files of the computer that exported it.
    values = *graph.input, *graph.output, *graph.value_info, *graph.initializer
    for part in (graph, *graph.node, *values):
        del part.metadata_props[:]
    model.metadata_props.add(key="policy", value=policy.card.model_dump_json(exclude={"training"}))
    session = onnxruntime.InferenceSession(content := model.SerializeToString())
    differences = []
    for image, state, true in zip(images, states, wanted, strict=True):
        found = session.run(None, {"image": image.numpy(), "state": state.numpy()})
        differences.append(
            max(np.abs(a * 1.0 - b.numpy()).max() for a, b in zip(found, true, strict=True))
        )
    # The median, because rounding may now and then tip a choice between two equal grasps.
    if not (difference := float(np.median(differences))) < _TOLERANCE:
        raise GraspError(f"the exported network differs from the policy by {difference:.2g}")
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(content)
    return names, difference
