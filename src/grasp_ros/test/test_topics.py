from array import array

from sensor_msgs.msg import Image

from grasp_ros import topics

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
