import os
import shutil
import subprocess
import sys

import pytest

from grasp_bringup.isolation import PrivateDomain
from grasp_core.cell import DEFAULT_CELL
from grasp_core.policy_card import find_policy

pytestmark = pytest.mark.realtime


@pytest.mark.parametrize("flaw", ["another cell", "damaged"])
def test_a_policy_that_is_unfit_is_refused_with_one_message(tmp_path, flaw):
    policy, text = (
        shutil.copytree(find_policy("lift"), tmp_path / "policy"),
        DEFAULT_CELL.read_text(),
    )
    if flaw == "damaged":
        os.truncate(policy / "weights.safetensors", 5000)
    (tmp_path / "cell.yaml").write_text(
        text if flaw == "damaged" else text.replace("1.422578", "1.5")
    )
    domain = PrivateDomain()
    command = [sys.executable, "-c", "from policy_server import main; main()", "--ros-args"]
    command += ["-p", f"cell:={tmp_path / 'cell.yaml'}", "-p", f"policy:={policy}"]
    ended = subprocess.run(
        command, env=domain.environment(os.environ), capture_output=True, text=True, timeout=90
    )
    domain.release()
    assert ended.returncode == 1
    assert flaw in ended.stderr and "Traceback" not in ended.stderr
