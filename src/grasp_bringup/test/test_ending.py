import signal
import time

from sunrisedds_interfaces.msg import JointPosition, JointQuantity

from grasp_ros import topics


def test_ctrl_c_stops_the_arm_where_it_is(start_graph, cell_file):
    rig = start_graph(cell=cell_file())
    rig.get_under_way()
    for process in rig.processes.by_name.values():
        process.send_signal(signal.SIGINT)
    rig.assert_holds(time.time())
    assert rig.commands[-1][2].max() < 0.25
    assert [process.wait(10) for process in rig.processes.by_name.values()] == [0] * len(
        rig.processes.by_name
    )


def test_the_emulated_cabinet_stops_on_a_limit_or_a_hard_contact(start_graph, cell_file):
    """The test takes the bridge's place on the wire."""
    rig = start_graph(cell=cell_file())
    command = rig.client.node.sender(topics.Topic(JointPosition, "command"))
    rig.pause(1)
    for halt, a2, a7 in [("joint_limit", 0.88, 2.0), ("table", 1.1, 0.0)]:
        rig.client.place_object(0, (0.6, 0.15, 0.0))
        rig.joints = None
        rig.until(lambda: rig.joints is not None)
        command(JointPosition(position=JointQuantity(a2=a2, a4=-1.3, a6=0.9, a7=a7)))
        rig.until(lambda: rig.client.truth.halt)
        rig.joints = None
        rig.pause(0.3)
        assert (rig.client.truth.halt, rig.joints) == (halt, None)
