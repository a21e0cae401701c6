"""Sets of classes in a shard. An answer is coded as the positions of its classes, in order, as text such as "0 3"."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import mask, to_numpy
from spark_lax.core.value_shard import spans


def ticks(answers: pa.Array, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each class of each of the `chosen` answers: the position in `chosen`, and the class."""
    pieces = pc.split_pattern(answers, " ")
    # The empty set splits into one empty piece.
    is_class = mask(pc.not_equal(pieces.flatten(), ""))
    classes = to_numpy(pc.filter(pieces.flatten(), is_class).cast(pa.int64()))
    sizes = np.bincount(to_numpy(pc.list_parent_indices(pieces))[is_class], minlength=len(answers))
    firsts = np.cumsum(sizes) - sizes
    position, at = spans(firsts.take(chosen), sizes.take(chosen))
    return position, classes.take(at)
