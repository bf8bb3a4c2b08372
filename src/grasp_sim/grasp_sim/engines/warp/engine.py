"""The `warp` engine: the models of the `mujoco` engine, stepped together by MuJoCo Warp."""

from collections.abc import Callable
from functools import partial
from typing import Any, no_type_check

import numpy as np
import torch

from grasp_core.arrays import Floats, Ints, Records
from grasp_core.memory import keep_freed_memory
from grasp_sim.engines.mujoco.engine import MujocoEngine
from grasp_sim.engines.mujoco.rollouts import Fit
from grasp_sim.engines.mujoco.tray import MujocoTrayEngine
from grasp_sim.engines.warp.device import DEVICE, as_graph, mujoco, mujoco_warp, to_host, warp

# What a fit may change. MuJoCo Warp never moves a geom that is fixed to the world, hence its pose.
_OF_A_MODEL = (
    *("geom_size", "geom_pos", "geom_quat", "geom_rbound", "geom_aabb", "geom_friction"),
    *("body_mass", "body_inertia", "body_subtreemass", "body_invweight0", "dof_invweight0"),
    *("pair_friction", "mesh_vert"),
)
_OFF = mujoco.mjtDisableBit
_OF_A_DATA = ("geom_xpos", "geom_xmat")
_CONTACTS, _CONTACTS_A_BODY, _ROWS_A_CONTACT = 24, 10, 3  # room for each world


@warp.kernel
@no_type_check
def _record(
    time: warp.array[float],
    qpos: warp.array2d[float],
    qvel: warp.array2d[float],
    sensors: warp.array2d[float],
    rows: warp.array[int],
    most_rows: int,
    contacts: warp.array[int],
    pairs: warp.array[int],
    most_contacts: int,
    out: warp.array2d[float],
):
    world, column = warp.tid()
    first_speed = 1 + qpos.shape[1]
    first_sensor = first_speed + qvel.shape[1]
    if column >= first_sensor:
        out[world, column] = sensors[world, column - first_sensor]
    elif column >= first_speed:
        out[world, column] = qvel[world, column - first_speed]
    elif column:
        out[world, column] = qpos[world, column - 1]
    else:
        # Warp drops what it has no room for. A wrong time tells the engine that the physics failed.
        if rows[world] > most_rows or warp.max(contacts[0], pairs[0]) > most_contacts:
            time[world] = -1.0
        out[world, 0] = time[world]


def _sent(values: Floats) -> torch.Tensor:
    return torch.from_numpy(values).to(DEVICE).float()


class WarpRollouts:
    """Steps all worlds as one MuJoCo Warp batch.

    Every world is stepped each time, since that costs a GPU no more than some do.
    """

    def __init__(self, model: Any, count: int, threads: int) -> None:
        keep_freed_memory()  # a step of many worlds has arrays of megabytes
        # MuJoCo Warp has neither of these flags.
        model.opt.enableflags &= ~int(mujoco.mjtEnableBit.mjENBL_SLEEP)
        model.opt.disableflags &= ~int(_OFF.mjDSBL_MIDPHASE)
        # Boxes then collide by MuJoCo's own rule, which is faster, and one solver has both tasks.
        model.opt.disableflags |= int(_OFF.mjDSBL_NATIVECCD) | int(_OFF.mjDSBL_ISLAND)
        model.stat.meaninertia = 1.0
        self._scratch = model, (data := mujoco.MjData(model))
        mujoco.mj_kinematics(model, data)
        bodies = int((model.jnt_type == mujoco.mjtJoint.mjJNT_FREE).sum())
        contacts = _CONTACTS + _CONTACTS_A_BODY * bodies
        self._model = mujoco_warp.put_model(model)
        self._data = mujoco_warp.make_data(
            model, count, nconmax=contacts, njmax=_ROWS_A_CONTACT * contacts
        )
        #: Where a fit leaves each field, and each world's values of it as Warp reads them.
        self._fields: list[tuple[Floats, torch.Tensor]] = []
        for source, target, names in (
            (model, self._model, _OF_A_MODEL),
            (data, self._data, _OF_A_DATA),
        ):
            for name in (name for name in names if getattr(source, name).size):
                fitted, like = getattr(source, name), getattr(target, name)
                shape = (count * len(like),) if name == "mesh_vert" else (count, *like.shape[1:])
                setattr(target, name, own := warp.array([fitted] * count, like.dtype, shape))
                self._fields.append((fitted.reshape(-1), warp.to_torch(own).view(count, -1)))
        self._own_meshes(model, count)
        self._starts = _sent(np.tile([0, *model.qpos0, *data.qvel], (count, 1)))
        self._rolls: dict[int, tuple[torch.Tensor, torch.Tensor, Callable[[], None]]] = {}

    def refit(self, worlds: Ints, dynamics: Records, fit: Fit) -> None:
        sources, targets = zip(*self._fields, strict=True)
        values = np.empty((len(worlds), sum(map(len, sources))), np.float32)
        for row, drawn in zip(values, dynamics, strict=True):
            fit(*self._scratch, drawn)
            np.concatenate(sources, out=row)
        rows = torch.tensor(worlds, device=DEVICE)
        for target, new in zip(targets, _sent(values).split([*map(len, sources)], 1), strict=True):
            target[rows] = new

    def roll(self, worlds: Ints, start: Floats, controls: Floats) -> tuple[Floats, Floats]:
        steps, rows, width = controls.shape[1], torch.tensor(worlds, device=DEVICE), start.shape[1]
        if steps not in self._rolls:
            given = self._starts.new_zeros((steps, *self._data.ctrl.shape))
            log = given.new_empty((self._data.nworld, steps, width + self._model.nsensordata))
            arrays = map(warp.from_torch, (self._starts, given, log))
            self._rolls[steps] = given, log, as_graph(partial(self._launch, *arrays))
        given, log, launch = self._rolls[steps]
        self._starts[rows], given[:, rows] = _sent(start), _sent(controls).swapaxes(0, 1)
        launch()
        found = to_host(log[rows])
        return found[..., :width], found[..., width:]

    def _launch(self, starts: Any, controls: Any, log: Any) -> None:
        model, data = self._model, self._data
        warp.copy(data.qpos, starts[:, 1 : 1 + model.nq])
        warp.copy(data.qvel, starts[:, 1 + model.nq :])
        warp.copy(data.time, starts[:, 0])
        data.qacc_warmstart.zero_()
        state = data.time, data.qpos, data.qvel, data.sensordata
        used = data.nefc, data.njmax, data.nacon, data.ncollision, data.naconmax
        for step in range(len(controls)):
            warp.copy(data.ctrl, controls[step])
            mujoco_warp.step(model, data)
            warp.launch(_record, (data.nworld, log.shape[2]), [*state, *used, log[:, step]])

    def _own_meshes(self, model: Any, count: int) -> None:
        """Warp's meshes are shared, so each world's geoms point at a copy of them all."""
        copies, ids = np.arange(count)[:, None], model.geom_dataid
        self._model.geom_dataid = warp.array(
            np.where(ids < 0, ids, ids + model.nmesh * copies), int
        )
        for name in ("vertadr", "vertnum", "graphadr", "polynum", "polyadr"):
            values = getattr(model, f"mesh_{name}") + copies * model.nmeshvert * (name == "vertadr")
            setattr(self._model, f"mesh_{name}", warp.array(values.ravel(), int))


class WarpEngine(MujocoEngine):
    """The GPU's `Engine`, for a cube."""

    _ROLLOUTS = WarpRollouts


class WarpTrayEngine(MujocoTrayEngine):
    """The GPU's `Engine`, for a tray."""

    _ROLLOUTS = WarpRollouts
