"""A classifier's probabilities for each task, which `bayes` takes as its prior."""

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import map_entries, maps_of, mask, to_numpy
from spark_lax.errors import InputError
from spark_lax.votes.columns import Column, is_number
from spark_lax.votes.spelling import text_of
from spark_lax.votes.text import as_text


def require_prior(prior: Column, positive: object) -> None:
    if pa.types.is_map(prior.type) and is_number(prior.type.item_type):
        return
    if not is_number(prior.type):
        raise InputError(
            f"The prior column '{prior.name}' has the type {prior.type_name}. "
            "Give the probability of the positive class, or a map from class to probability."
        )
    if positive is None:
        raise InputError(f"'{prior.name}' holds one probability. Say of which class with positive= (--positive).")


def prior_maps(priors: pa.Array, positive: object) -> pa.Array:
    """A map from class to probability for each row. A single number is the probability of `positive`."""
    present = mask(priors.is_valid())
    if pa.types.is_map(priors.type):
        row, keys, values = map_entries(priors)
    else:
        row = np.flatnonzero(present)
        values = priors.drop_null()
        keys = pa.repeat(text_of(positive), len(row))
    chances = to_numpy(values.cast(pa.float64(), safe=False))
    impossible = chances[~((chances >= 0) & (chances <= 1))]
    if len(impossible):
        raise InputError(f"The prior column holds {impossible[0]}. Give probabilities from 0 to 1, or null.")
    return maps_of(row, as_text(keys), chances, present)
