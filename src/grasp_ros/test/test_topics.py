from array import array

import numpy as np
import pytest
from sensor_msgs.msg import Image

from grasp_core.cell import load_cell
from grasp_core.tasks.proposals import PROPOSAL
from grasp_core.twin.warm_up import sample_heightmap
from grasp_ros import picking, topics

JOINT_NAMES = tuple(f"lbr_A{joint}" for joint in range(1, 8))


def test_joints_are_found_by_name():
    names = ["finger_joint", *reversed(JOINT_NAMES)]
    assert topics.arm_joints(names, [9, 7, 6, 5, 4, 3, 2, 1], JOINT_NAMES).tolist() == [
        1,
        2,
        3,
        4,
        5,
        6,
        7,
    ]
    assert topics.arm_joints(names[:-1], range(7), JOINT_NAMES) is None
    assert topics.arm_joints([*names, "lbr_A1"], range(9), JOINT_NAMES) is None
    assert topics.arm_joints(names, range(7), JOINT_NAMES) is None


def test_padding_at_the_end_of_image_rows_is_skipped():
    image = Image(height=2, width=1, encoding="rgb8", step=4, data=array("B", range(8)))
    assert topics.pixels(image).tolist() == [[[0, 1, 2]], [[4, 5, 6]]]


def test_the_pickers_messages_keep_their_values():
    rng, stamp = np.random.default_rng(0), topics.to_stamp(5.0)
    depth_m = rng.uniform(0.3, 2, (32, 32)).astype(np.float32)
    depth_m[3, 4], colour = np.nan, np.full((32, 32, 3), (200, 100, 20), np.uint8)
    capture = picking.read_capture(picking.capture_message(colour, depth_m, stamp), 5.0)
    assert capture.depth_m == pytest.approx(depth_m, abs=6e-5, nan_ok=True)
    assert np.abs(capture.colour.astype(int) - colour).max() <= 2

    sent = sample_heightmap(load_cell("euro-box"))
    got = picking.read_heightmap(picking.heightmap_message(sent, stamp))
    assert got[:3] == sent[:3] and np.array_equal(got.kinds, sent.kinds) and got.objects.any()
    assert np.abs(np.subtract(got[3:5], sent[3:5])).max() < 6e-5

    proposals = rng.random(3 * PROPOSAL.itemsize // 8).view(PROPOSAL)
    assert np.array_equal(
        picking.read_proposals(picking.proposals_message(proposals, stamp)), proposals
    )


@pytest.mark.parametrize(
    ("encoding", "is_bigendian", "row"),
    [
        ("16UC1", 0, "e803 0000 ffff"),
        ("16UC1", 1, "03e8 0000 ffff"),
        ("32FC1", 1, "3f800000 00000000"),
    ],
)
def test_depth_is_read_in_metres_whatever_its_encoding_and_padding(encoding, is_bigendian, row):
    data = bytes.fromhex(row)
    image = Image(height=2, width=2, encoding=encoding, is_bigendian=is_bigendian, step=len(data))
    image.data = 2 * data
    assert topics.depth_m(image) == pytest.approx(np.array([[1, 0], [1, 0]]))
