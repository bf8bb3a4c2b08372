import re
from pathlib import Path

import torch

from grasp_cli.main import main
from grasp_core.network import Network
from grasp_core.policy import Policy
from grasp_core.policy_card import PolicyCard, load_card

MANUAL = Path(__file__).resolve().parents[3] / "docs" / "extending.md"


def test_the_manuals_network_is_saved_scored_and_exported(tmp_path, monkeypatch):
    names = {"torch": torch, "nn": torch.nn, "Tensor": torch.Tensor}
    names |= {"Network": Network, "PolicyCard": PolicyCard}
    exec(re.search(r"```python\n(.*?)```", MANUAL.read_text(), re.S)[1], names)
    monkeypatch.setattr("grasp_policy.networks.keypoints.NETWORK", names["NETWORK"])
    Policy(load_card("lift")).save(folder := tmp_path / "policy")
    assert list(Policy.load(folder).weights()) == ["layer.weight", "layer.bias"]
    assert main(["eval", str(folder), "--episodes", "1"]) == 0
    assert main(["export", str(folder), "--out", str(tmp_path / "linear.onnx")]) == 0
