"""The `warp` engine: the models of the `mujoco` engine, stepped together by MuJoCo Warp."""

from functools import partial
from typing import Any

import numpy as np

from grasp_core.arrays import Floats, Ints
from grasp_sim.dynamics import Records
from grasp_sim.engines.mujoco_engine import MujocoEngine
from grasp_sim.engines.mujoco_rollouts import Fit
from grasp_sim.engines.mujoco_tray import MujocoTrayEngine
from grasp_sim.warp_device import as_graph, mujoco, mujoco_warp, warp

# What a fit may change. MuJoCo Warp never moves a geom that is fixed to the world, hence its pose.
_OF_A_MODEL = (
    *("geom_size", "geom_pos", "geom_quat", "geom_rbound", "geom_aabb", "geom_friction"),
    *("body_mass", "body_inertia", "body_subtreemass", "body_invweight0", "dof_invweight0"),
    *("pair_friction", "mesh_vert"),
)
_OF_A_DATA = ("geom_xpos", "geom_xmat")
_CONTACTS, _CONTACTS_A_BODY, _ROWS_A_CONTACT = 24, 10, 3  # room for each world


class WarpRollouts:
    """Every world is stepped each time, since that costs a GPU no more than some do."""

    def __init__(self, model: Any, count: int, threads: int) -> None:
        # MuJoCo Warp has neither of these flags.
        model.opt.enableflags &= ~int(mujoco.mjtEnableBit.mjENBL_SLEEP)
        model.opt.disableflags &= ~int(mujoco.mjtDisableBit.mjDSBL_MIDPHASE)
        model.stat.meaninertia = 1.0
        self._scratch = model, (data := mujoco.MjData(model))
        mujoco.mj_kinematics(model, data)
        bodies = int((model.jnt_type == mujoco.mjtJoint.mjJNT_FREE).sum())
        contacts = _CONTACTS + _CONTACTS_A_BODY * bodies
        self._model = mujoco_warp.put_model(model)
        self._data = mujoco_warp.make_data(
            model, count, nconmax=contacts, njmax=_ROWS_A_CONTACT * contacts
        )
        #: Each world's values of a field, where a fit leaves them, and where Warp reads them.
        self._fields = [
            (np.repeat([getattr(source, name)], count, 0).astype(np.float32), source, name, target)
            for source, target, names in (
                (model, self._model, _OF_A_MODEL),
                (data, self._data, _OF_A_DATA),
            )
            for name in names
            if getattr(source, name).size
        ]
        for values, _, name, target in self._fields:
            like = getattr(target, name)
            shape = (count * len(like),) if name == "mesh_vert" else (count, *like.shape[1:])
            setattr(target, name, warp.array(values, like.dtype, shape))
        self._own_meshes(model, count)
        self._starts = np.tile([0, *model.qpos0, *data.qvel], (count, 1))
        self._step = as_graph(partial(mujoco_warp.step, self._model, self._data))

    def refit(self, worlds: Ints, dynamics: Records, fit: Fit) -> None:
        for world, drawn in zip(worlds, dynamics, strict=True):
            fit(*self._scratch, drawn)
            for values, source, name, _ in self._fields:
                values[world] = getattr(source, name)
        for values, _, name, target in self._fields:
            getattr(target, name).assign(values)

    def roll(self, worlds: Ints, start: Floats, controls: Floats) -> tuple[Floats, Floats]:
        model, data, (_, steps, actuators) = self._scratch[0], self._data, controls.shape
        self._starts[worlds] = start
        data.qpos.assign(self._starts[:, 1 : 1 + model.nq])
        data.qvel.assign(self._starts[:, 1 + model.nq :])
        data.qacc_warmstart.zero_()
        every = np.zeros((steps, data.nworld, actuators), np.float32)
        every[:, worlds] = controls.swapaxes(0, 1)
        given = warp.array(every)
        watched = data.qpos, data.qvel, data.sensordata, data.nefc, data.nacon, data.ncollision
        logs = [warp.empty((steps, *each.shape), each.dtype) for each in watched]
        for step in range(steps):
            warp.copy(data.ctrl, given[step])
            self._step()
            for log, each in zip(logs, watched, strict=True):
                warp.copy(log[step], each)
        *found, contacts, pairs = (log.numpy().swapaxes(0, 1) for log in logs)
        qpos, qvel, sensors, rows = (each[worlds] for each in found)
        times = start[:, :1] + model.opt.timestep * np.arange(1, steps + 1)
        # Warp drops what it has no room for. A wrong time tells the engine that the physics failed.
        times[
            (rows > data.njmax).any(axis=1) | (max(contacts.max(), pairs.max()) > data.naconmax)
        ] = np.nan
        return np.dstack([times, qpos, qvel]), sensors.astype(float)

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
    _ROLLOUTS = WarpRollouts


class WarpTrayEngine(MujocoTrayEngine):
    _ROLLOUTS = WarpRollouts
