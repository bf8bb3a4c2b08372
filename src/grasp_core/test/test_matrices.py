import numpy as np
import pytest

from grasp_core.robot.matrices import compose, eliminate, inverse


def test_they_agree_with_numpy():
    rng = np.random.default_rng(0)
    for size in [*range(1, 8)] * 20:
        a, b = rng.normal(size=(size, size)), rng.normal(size=(size, 3))
        a[0, 0] *= size == 1  # only an exchange of rows gets past this
        assert compose(a, b) == pytest.approx(a @ b)
        assert inverse(a.copy()) == pytest.approx(np.linalg.inv(a))
        assert eliminate(a.copy(), solved := b.copy()) == pytest.approx(abs(np.linalg.det(a)))
        assert solved == pytest.approx(np.linalg.solve(a, b))


def test_a_singular_matrix_has_no_volume_and_one_with_a_nan_is_refused():
    assert eliminate(np.ones((3, 3)), np.empty((3, 0))) == 0
    for place in np.ndindex(3, 3):
        (a := np.eye(3))[place] = np.nan
        with pytest.raises(ValueError, match="finite"):
            inverse(a)
