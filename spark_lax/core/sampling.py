"""Whether some tasks, such as those with gold, can be a random sample of all tasks."""

from collections.abc import Sequence

import numpy as np

# A random sample is this many standard errors off about once in a thousand times.
_MOST_STANDARD_ERRORS = 3.3


def is_unlike_a_random_sample(population: Sequence[float] | np.ndarray, sample: Sequence[float] | np.ndarray) -> bool:
    """Each is the count, the sum and the sum of squares of one value a task. The population holds the sample."""
    size, total, squares = population
    sample_size, sample_total, _ = sample
    if not 0 < sample_size < size:
        return False
    mean = total / size
    variance = max(squares / size - mean**2, 0) / sample_size * (size - sample_size) / (size - 1)
    # The values are at most about 1 apart. One task's worth of slack keeps a rare value from raising the alarm.
    gap = abs(sample_total / sample_size - mean) - 0.5 / sample_size
    return bool(gap > _MOST_STANDARD_ERRORS * np.sqrt(variance))
