"""Whether some tasks, such as those with gold, can be a random sample of all tasks."""

import numpy as np

# A random sample is this many standard errors off about once in a thousand times.
_MOST_STANDARD_ERRORS = 3.3


def is_unlike_a_random_sample(population: np.ndarray, sample: np.ndarray, value_range: float = 1.0) -> bool:
    """Each is the count, the sum and the sum of squares of one value a task. The population holds the sample.

    With a column for each stratum, the sample need only be random within each.
    """
    size, total, squares = population
    sample_size, sample_total, _ = sample
    mean = total / np.maximum(size, 1)
    spread = np.maximum(squares - total * mean, 0) / np.maximum(size - 1, 1)
    variance = np.sum(spread * sample_size * (size - sample_size) / np.maximum(size, 1))
    # Half a task's worth of slack keeps one rare value from raising the alarm.
    excess = abs(np.sum(sample_total - sample_size * mean)) - value_range / 2
    return bool(excess > _MOST_STANDARD_ERRORS * np.sqrt(variance))
