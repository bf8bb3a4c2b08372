import pytest

from grasp_core.errors import GraspError
from sim_twin.expiry import Expiry


@pytest.mark.parametrize("age_s", [5.0, -5.0])
def test_a_command_expires_and_stop_does_not(age_s):
    expiry = Expiry()
    with pytest.raises(GraspError, match="send it again"):
        expiry.admit("start", 100 - age_s, 100)
    expiry.admit("stop", 100 - age_s, 100)
    expiry.admit("start", 100.1, 100.2)


def test_a_stop_that_overtakes_a_command_cancels_it():
    expiry = Expiry()
    expiry.admit("stop", 100.1, 100.2)
    with pytest.raises(GraspError, match="a stop was sent after it"):
        expiry.admit("start", 100.0, 100.2)
