import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from harness.analysis.student import critical, p_value

DF = np.r_[1:3:0.1, np.geomspace(3, 1e8, 40)]


def test_critical_values_match_scipy():
    assert_allclose(critical(DF), stats.t.ppf(0.975, DF), rtol=1e-8)


@pytest.mark.parametrize("t", [1e-6, 0.3, -2, 5, 30])
def test_p_values_match_scipy(t):
    assert_allclose(p_value(np.full(len(DF), t), 1, DF), 2 * stats.t.sf(abs(t), DF), rtol=1e-8)


def test_no_error_and_no_freedom():
    assert_allclose(p_value([0, 1, 1], [0, 0, np.nan], [9, 9, 0]), [1, 0, np.nan])
    assert np.isnan(critical([0, -1, np.nan])).all()
