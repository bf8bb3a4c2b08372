"""Records each episode as a rosbag2 MCAP bag of its own, so that a crash costs only one."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from ament_index_python import get_package_share_path
from rclpy.serialization import deserialize_message
from rosbags.interfaces import Connection
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from grasp_core.errors import GraspError, describe_os_error
from grasp_core.files import recordings
from grasp_core.policy_card import PolicyCard
from grasp_interfaces.msg import Status
from grasp_ros import topics
from grasp_ros.node import GraphNode

_RECORDED = (
    topics.STATUS,
    topics.IMAGE,
    topics.ACTION,
    topics.TARGET,
    topics.JOINT_STATES,
    topics.GRIPPER_COMMAND,
    topics.GRIPPER_STATE,
    topics.TIMING,
    topics.TRUTH,
)


class Recorder:
    """Writes a bag for each episode that a node hears."""

    def __init__(self, node: GraphNode, folder: Path, card: PolicyCard) -> None:
        self._folder, self._card = folder, card
        self._writer: Writer | None = None
        with self._writing():
            (folder / recordings.UNFINISHED).mkdir(parents=True, exist_ok=True)
        self._number = max(map(recordings.number, folder.rglob("episode_*/")), default=0)
        self._types = get_typestore(Stores.ROS2_JAZZY)
        for path in (get_package_share_path("grasp_interfaces") / "msg").glob("*.msg"):
            self._types.register(
                get_types_from_msg(path.read_text("utf-8"), f"grasp_interfaces/msg/{path.stem}")
            )
        self._connections: dict[topics.Topic, Connection] = {}
        self._episode = 0
        #: The newest episode's bag, once it is finished.
        self.finished: Path | None = None
        for topic in _RECORDED:
            node.listen(
                topic._replace(depth=100, lossy=False), partial(self._on_message, topic), raw=True
            )

    @property
    def recording(self) -> bool:
        return self._writer is not None

    def close(self) -> None:
        if self._writer:
            with self._writing():
                self._writer.close()
                bag = self._writer.path
                recordings.write_checksums(bag)
                self.finished = bag.rename(self._folder / bag.name)
        self._writer = None

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """If the disk refuses, leave the bag unfinished and raise `GraspError`."""
        try:
            yield
        except OSError as error:
            writer, self._writer = self._writer, None
            if writer:
                with suppress(OSError):
                    writer.abort()
            error.filename = error.filename or str(self._folder)
            raise GraspError(f"the recording failed: {describe_os_error(error)}") from None

    def _on_message(self, topic: topics.Topic, data: bytes) -> None:
        status = deserialize_message(data, Status) if topic.kind is Status else None
        if status and status.episode != self._episode:
            self._episode = status.episode
            self.close()
            if not status.outcome:
                with self._writing():
                    self._open()
        if self._writer:
            with self._writing():
                self._writer.write(self._connections[topic], time.time_ns(), data)
        if status and status.outcome:
            self.close()

    def _open(self) -> None:
        self._number += 1
        self.finished = None
        path = self._folder / recordings.UNFINISHED / f"episode_{self._number:04d}"
        self._writer = writer = Writer(path, version=8, storage_plugin=StoragePlugin.MCAP)
        writer.set_custom_data(recordings.FORMAT_KEY, str(recordings.FORMAT))
        writer.set_custom_data(recordings.VIEW_KEY, self._card.view.model_dump_json())
        writer.open()
        for topic in _RECORDED:
            kind = f"{topic.kind.__module__.partition('.')[0]}/msg/{topic.kind.__name__}"
            connection = writer.add_connection(f"/{topic.name}", kind, typestore=self._types)
            self._connections[topic] = connection


class RecorderNode(GraphNode):
    """A `Recorder` as a node of its own, for `record:=DIR`."""

    def __init__(self) -> None:
        super().__init__("recorder")
        folder = Path(self.setting("folder", "recording", "Where the episodes' bags go"))
        self._recorder = Recorder(self, folder, self.read_card(self.read_cell()))

    def finish(self) -> None:
        self._recorder.close()
