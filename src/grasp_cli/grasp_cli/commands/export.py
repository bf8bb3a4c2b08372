"""`grasp export`."""

from argparse import Namespace

from grasp_cli.commands import Result
from grasp_core.cell import load_cell
from grasp_core.errors import GraspError
from grasp_core.policy import Policy
from grasp_learn.evaluation.onnx_export import export_onnx


def run(arguments: Namespace) -> Result:
    if (out := arguments.out).exists():
        raise GraspError(f"{out} exists; choose another --out")
    policy = Policy.load(arguments.policy)
    if arguments.cell:
        policy.card.require_fit(load_cell(arguments.cell))
    outputs, error = export_onnx(policy, out)
    text = f"{out} takes image and state, and gives {' and '.join(outputs)}. "
    text += f"ONNX Runtime agrees with torch to {error:.1g}."
    return Result(text, {"file": str(out), "outputs": outputs, "largest_difference": error})
