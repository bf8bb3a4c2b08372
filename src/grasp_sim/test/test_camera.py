"""The rasteriser, against MuJoCo's OpenGL renderer and OpenCV's projection."""

import cv2
import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from grasp_core.cell import load_cell
from grasp_core.errors import GraspError
from grasp_core.gl import mujoco
from grasp_core.robot.model_folder import SHIPPED
from grasp_core.sensors.observation import View, full_lens
from grasp_description.urdf import urdf
from grasp_sim.randomization.looks import Look
from grasp_sim.render.cpu.cameras import Cameras
from grasp_sim.tasks.lift.task import Lift
from grasp_sim.world import scene

CELL = load_cell()
ONE = np.zeros(1, int)
HALF = np.full((1, 3), 0.02)
STATE = np.array([[0.1, 0.8, 0.1, -1.3, 0.1, 1.0, 0.5, 0.05, 0.62, -0.1, 0.02, 0.96, 0, 0, 0.28]])


def draw(lens, shape, detail="fine", **appearance):
    cameras, rng = Cameras(CELL, Look(), lens, shape, detail=detail), np.random.default_rng(0)
    cameras.resample(ONE, rng)
    for name, value in appearance.items():
        cameras.appearances[name] = value
    return cameras.render(ONE, STATE, HALF, rng)[0]


def opengl_silhouette(size, focal):
    text = urdf(CELL).replace("package://grasp_description", str(SHIPPED))
    options = '<mujoco><compiler discardvisual="false" strippath="false"/></mujoco></robot>'
    spec = mujoco.MjSpec.from_string(text.replace("</robot>", options))
    spec.compiler.boundmass = spec.compiler.boundinertia = 1e-3
    for mesh in spec.meshes:
        mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
    spec.delete(spec.worldbody.geoms[0])  # the table
    spec.worldbody.add_geom(
        type=mujoco.mjtGeom.mjGEOM_BOX, size=HALF[0], pos=STATE[0, 8:11], quat=STATE[0, 11:]
    )
    turn = Rotation.from_matrix(np.array(CELL.camera.rotation) @ np.diag([1, -1, -1])).as_quat()
    fovy = np.degrees(2 * np.arctan(size / 2 / focal))
    spec.worldbody.add_camera(pos=CELL.camera.position_m, quat=np.roll(turn, 1), fovy=fovy)
    model = spec.compile()
    data = mujoco.MjData(model)
    data.qpos[:] = CELL.robot.gripper.positions(STATE[0, scene.OPENING])[0]
    for name, angle in zip(CELL.robot.joint_names, STATE[0], strict=False):
        data.joint(name).qpos = angle
    mujoco.mj_forward(model, data)
    with mujoco.Renderer(model, size, size) as renderer:
        renderer.enable_depth_rendering()
        renderer.update_scene(data, 0)
        return renderer.render() < 3


@pytest.mark.parametrize(("detail", "overlap"), [("fine", 0.98), ("coarse", 0.88)])
def test_the_silhouette_is_that_of_opengl(detail, overlap):
    white_on_black = {"paints": 1, "surface_colours": 0, "lighting": (1, 0, 0, 0)}
    ours = (
        draw(np.array([500.0, 500, 160, 160]), (320, 320), detail, **white_on_black)[..., 0] > 127
    )
    theirs = opengl_silhouette(320, 500)
    assert (ours & theirs).sum() / (ours | theirs).sum() > overlap


def test_the_cube_falls_on_the_same_pixel_in_training_and_through_a_full_frame():
    view, camera = View.of(CELL), CELL.camera
    only_the_cube = {
        "paints": [[0] * 3] * 5 + [[1] * 3],
        "surface_colours": 0,
        "lighting": (1, 0, 0, 0),
    }
    frame = draw(full_lens(camera), (1200, 1944), **only_the_cube)
    trained = draw(view.lens(camera), (84, 84), "coarse", **only_the_cube)

    def centre(image):
        moments = cv2.moments(image[..., 0])
        return np.array([moments["m10"], moments["m01"]]) / moments["m00"]

    to_camera = np.linalg.inv(camera.to_base)
    matrix = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
    turn = cv2.Rodrigues(to_camera[:3, :3])[0]
    expected = cv2.projectPoints(STATE[:, 8:11].copy(), turn, to_camera[:3, 3], matrix, None)[
        0
    ].ravel()
    assert centre(frame) == pytest.approx(expected, abs=1.0)
    assert centre(trained) == pytest.approx(centre(view.reduce(frame)), abs=0.15)


def images(look, count=1):
    task = Lift(CELL, count, look=look, rng=np.random.default_rng(0))
    task.reset(task.all)
    return task.observe(task.all)["image"]


def test_shipped_looks():
    assert not images("black", 4).any()
    assert images("plain", 16)[:, -1, 0].std() < 1
    assert images("random", 16)[:, -1, 0].std() > 30


def test_a_labs_own_look(tmp_path):
    Image.new("RGB", (50, 30), (0, 200, 200)).save(tmp_path / "table.png")
    (tmp_path / "look.yaml").write_text("table_texture: table.png\ngain: [1, 1, 0.5]\n")
    red, green, blue = np.median(images(tmp_path / "look.yaml")[0], axis=(0, 1))
    assert red == 0 and green > 120 and blue == pytest.approx(green / 2, abs=1)
    (tmp_path / "table.png").write_text("not an image")
    with pytest.raises(GraspError, match=r"table\.png"):
        images(tmp_path / "look.yaml")
