"""Number formats whose sums do not depend on the order of the terms."""

import numpy as np

# Weights are integers in units of 2**-32.
UNIT = float(2**32)
# Counts are doubles on a grid of 2**-16, which add exactly up to 1.3e11.
_GRID = float(2**16)


def to_fixed_point(weights: np.ndarray) -> np.ndarray:
    """In fixed point. Divide by UNIT to go back."""
    return np.rint(weights * UNIT).astype(np.int64)


def quantise(counts: np.ndarray) -> np.ndarray:
    """Rounded to multiples of 2**-16, so that sums are exact in any order."""
    return np.rint(counts * _GRID) / _GRID
