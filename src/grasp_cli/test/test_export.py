import json

import numpy as np
import onnx
import onnxruntime
import pytest

from grasp_cli.main import main
from grasp_core.policy import Policy
from grasp_learn.evaluation.evaluate import task_for
from grasp_learn.runs.recipe import load_recipe


@pytest.mark.parametrize(
    "name",
    ["lift", "bin-maps", pytest.param("bin-qtopt-rcan", marks=pytest.mark.slow), "thesis-cal"],
)
def test_onnx_runtime_acts_as_the_policy_does(name, tmp_path, capsys):
    if name not in ("lift", "bin-maps"):
        recipe = load_recipe(name)
        Policy(recipe.card(recipe.load_cell(None))).save(name := tmp_path / "untrained")
    path = tmp_path / "it.onnx"
    assert main(["export", str(name), "--out", str(path), "--json"]) == 0
    names, policy = json.loads(capsys.readouterr().out)["outputs"], Policy.load(name)
    (task := task_for(policy.card, 1, "plain", "mujoco", np.random.default_rng(7))).reset(task.all)
    found = onnxruntime.InferenceSession(path).run(names, seen := task.observe(task.all))
    actions = policy.picker.act(*found, seen["state"])[0] if name == "bin-maps" else found[0]
    assert actions == pytest.approx(policy.act(seen), abs=0.02)
    model = onnx.load(path)
    # What ONNX Runtime 1.17 can load: IR 9 and opset 20 at most.
    assert model.ir_version == 8
    assert [(each.domain, each.version) for each in model.opset_import] == [("", 18)]
    onnx.checker.check_model(model)
    assert b"site-packages" not in path.read_bytes()
    assert main(["export", str(name), "--out", str(path)]) == 1


def test_the_pickers_file_ranks_as_the_policy_does(tmp_path):
    path = tmp_path / "it.onnx"
    assert main(["export", "bin", "--out", str(path)]) == 0
    rng, session = np.random.default_rng(0), onnxruntime.InferenceSession(path)
    image, state = (rng.random(each.shape, np.float32) for each in session.get_inputs())
    seen = {"image": (128 * image).astype(np.uint8), "state": state}
    found = np.array(session.run(["lift", "halt"], seen))
    assert found == pytest.approx(np.array(Policy.load("bin").rank(*seen.values())), abs=1e-3)
