import pytest
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from grasp_ros.topics import to_stamp
from zivid_bridge.pairing import Pairing


@pytest.mark.parametrize(
    ("is_stream", "apart_s", "pairs"),
    [(True, 0.01, True), (True, 1 / 30, False), (False, 0.0, True), (False, 0.01, False)],
)
def test_only_frames_of_one_exposure_pair(is_stream, apart_s, pairs):
    pairing = Pairing(is_stream)
    pairing.colours.append(Image(header=Header(stamp=to_stamp(100.0))))
    pairing.depths.append(Image(header=Header(stamp=to_stamp(100.0 + apart_s))))
    assert bool(pairing.take()) == pairs
