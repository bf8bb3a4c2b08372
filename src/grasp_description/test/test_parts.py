from xml.etree import ElementTree

import numpy as np
import pytest

from grasp_core.cell import load_cell
from grasp_description import parts
from grasp_description.urdf import urdf

CELL = load_cell()


@pytest.mark.parametrize("opening_m", [0.085, 0.04, 0.0])
def test_the_pads_stay_parallel_at_the_stated_gap(opening_m):
    poses = parts.link_poses(np.zeros(7), opening_m, np.eye(4))
    for part in (part for part in parts.parts(CELL.tool) if part.paint == "pad"):
        pose = poses[parts.LINKS.index(part.link)]
        sideways = np.abs(parts.triangles(part, "fine") @ pose[1, :3] + pose[1, 3])
        assert np.unique(sideways.round(6)) == pytest.approx(
            [opening_m / 2, opening_m / 2 + 0.00635]
        )


def test_every_mesh_is_shipped():
    meshes = [mesh.get("filename") for mesh in ElementTree.fromstring(urdf(CELL)).iter("mesh")]
    assert len(meshes) > 20
    for mesh in meshes:
        assert (parts.MESHES / mesh.removeprefix("package://grasp_description/meshes/")).is_file()
