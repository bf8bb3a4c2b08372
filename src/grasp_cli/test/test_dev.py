"""`./dev run` where `ros2` and `colcon` name another Python, as apt's do."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
pytestmark = pytest.mark.skipif(
    str(ROOT / ".venv") not in os.environ.get("COLCON_PREFIX_PATH", ""),
    reason="not started by ./dev, which would set up its workspace afresh",
)


def run(*command, path, **options):
    environment = os.environ | {"PATH": os.pathsep.join(map(str, path))}
    return subprocess.run(command, env=environment, capture_output=True, text=True, **options)


@pytest.fixture
def path_without_ros2():
    return [folder for folder in os.get_exec_path() if not shutil.which("ros2", path=folder)]


@pytest.fixture
def system(tmp_path):
    """The `bin` of a Python that has none of our packages, with two scripts that name it."""
    venv.create(tmp_path / "system", symlinks=True)
    folder = tmp_path / "system" / "bin"
    for name in ("ros2", "colcon"):
        (folder / name).write_text(
            f"#!{folder}/python\n"
            "import sys, pydantic, grasp_bringup\n"
            "print(sys.prefix, sys.argv[1:], input())\n"
            "sys.exit(3)\n"
        )
        (folder / name).chmod(0o755)
    return folder


@pytest.mark.slow
def test_ros2_runs_under_the_workspaces_python(system, path_without_ros2):
    path = [system, *path_without_ros2]
    assert sys.prefix not in run(system / "ros2", path=path, input="y").stdout
    # Through another program and a second ./dev, as from a script or a shell in the workspace.
    dev = [ROOT / "dev", "run"]
    done = run(*dev, *dev, "env", "ros2", "launch", "cell:=my cell.yaml", path=path, input="y")
    assert done.stdout == f"{sys.prefix} ['launch', 'cell:=my cell.yaml'] y\n", done.stderr
    assert done.returncode == 3


def test_without_ros2_the_way_out_is_named(path_without_ros2):
    done = run(ROOT / "dev", "run", "ros2", "launch", path=path_without_ros2)
    assert done.returncode == 127
    assert "./dev run grasp up real" in done.stderr


@pytest.mark.slow
def test_colcon_writes_the_workspaces_python_into_nodes(system, tmp_path):
    source = ROOT / "src" / "policy_server"
    shutil.copytree(source, tmp_path / "src", ignore=shutil.ignore_patterns("*.egg-info", "test"))
    manifest = tmp_path / "src" / "package.xml"
    lines = manifest.read_text().splitlines()
    manifest.write_text("\n".join(line for line in lines if "_depend>" not in line))
    # pip installs no script for a colcon that the system has, so the venv's is left off PATH.
    hide = 'PATH=${PATH//"$VIRTUAL_ENV/bin:"/}; colcon build'
    path = [system, *os.get_exec_path()]
    done = run(ROOT / "dev", "run", "bash", "-c", hide, path=path, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    node = tmp_path / "install/policy_server/lib/policy_server/policy_server"
    assert node.read_text().startswith(f"#!{sys.prefix}/bin/python")
