"""The functions that spare executors SciPy."""

import subprocess
import sys

import numpy as np
from scipy import special

from spark_lax.core.special import expit, logit


def test_logit_and_expit_equal_scipys_up_to_the_extremes():
    chances = np.array([0, 1e-300, 1e-9, 0.3, 0.5, 1 - 1e-9, 1])
    log_odds = np.array([-np.inf, -800, -30, -0.2, 0, 30, 800, np.inf])
    np.testing.assert_allclose(logit(chances), special.logit(chances), rtol=1e-12)
    np.testing.assert_allclose(expit(log_odds), special.expit(log_odds), rtol=1e-12)


def test_aggregating_and_the_store_import_no_scipy():
    code = "import sys, spark_lax as sl; sl.aggregate, sl.LabelStore, sl.fair_crowd; print('scipy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
