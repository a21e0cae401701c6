"""The workers whose votes do not count in a store."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax import limits
from spark_lax.core.arrays import Array, mask
from spark_lax.errors import InputError
from spark_lax.formats.store import Manifest
from spark_lax.formats.store_state import StoreState
from spark_lax.store.question_keys import id_in
from spark_lax.votes.text import each_distinct


@dataclass(frozen=True)
class Exclusions:
    """An erased worker is known only by a salted digest, which is enough to keep their later votes out."""

    salt: str
    # Whether the stored workers begin with their question.
    has_questions: bool
    excluded: frozenset[str]
    erased: frozenset[str]

    def __post_init__(self) -> None:
        if len(self.excluded) + len(self.erased) > limits.MAX_EXCLUDED:
            raise InputError(f"A store can leave out at most {limits.MAX_EXCLUDED:,} workers. Filter the source.")

    @staticmethod
    def of(manifest: Manifest) -> Exclusions:
        return Exclusions(
            salt=manifest.store_id,
            has_questions=bool((manifest.settings or {}).get("question_col")),
            excluded=frozenset(manifest.state.excluded),
            erased=frozenset(manifest.state.erased),
        )

    def saved_in(self, state: StoreState) -> StoreState:
        return replace(state, excluded=sorted(self.excluded), erased=sorted(self.erased))

    def excluding(self, workers: Iterable[str]) -> Exclusions:
        return replace(self, excluded=self.excluded.union(self.without_erased(workers)))

    def including(self, workers: list[str]) -> Exclusions:
        if any(map(self.has_erased, workers)):
            raise InputError("An erased worker cannot be included again, as their votes are gone. Give them a new id.")
        return replace(self, excluded=self.excluded.difference(workers))

    def erasing(self, workers: list[str]) -> Exclusions:
        erased = self.erased.union(map(self.digest, workers))
        return replace(self, excluded=self.excluded.difference(workers), erased=erased)

    def digest(self, text: str) -> str:
        return hashlib.sha256(f"{self.salt}:{text}".encode()).hexdigest()[:32]

    def has_erased(self, worker: str) -> bool:
        return self.digest(worker) in self.erased

    def without_erased(self, workers: Iterable[str]) -> list[str]:
        return [worker for worker in workers if not self.has_erased(worker)]

    def is_erased(self, workers: Array) -> np.ndarray:
        if not self.erased:
            return np.zeros(len(workers), bool)
        return mask(each_distinct(self.ids(workers), self.has_erased, pa.bool_()))

    def is_barred(self, workers: Array) -> np.ndarray:
        """Whether each is excluded or erased."""
        is_erased = self.is_erased(workers)
        if not self.excluded:
            return is_erased
        return is_erased | mask(pc.is_in(self.ids(workers), pa.array(self.excluded)))

    def ids(self, workers: Array) -> Array:
        """The user's ids of stored workers."""
        return id_in(workers) if self.has_questions else workers
