"""The workers whose votes do not count in a store."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax import limits
from spark_lax.core.arrays import Array, mask
from spark_lax.errors import InputError
from spark_lax.store.question_keys import id_in
from spark_lax.votes.text import each_distinct


@dataclass(frozen=True)
class Roster:
    """An erased worker is known only by a salted digest, which is enough to keep their later votes out."""

    salt: str
    has_questions: bool
    excluded: frozenset[str]
    erased: frozenset[str]

    @staticmethod
    def of(manifest: dict[str, Any]) -> "Roster":
        state, has_questions = manifest["state"], bool((manifest["settings"] or {}).get("question_col"))
        return Roster(
            manifest.get("store_id", ""), has_questions, frozenset(state["excluded"]), frozenset(state["erased"])
        )

    @property
    def state(self) -> dict[str, list[str]]:
        return {"excluded": sorted(self.excluded), "erased": sorted(self.erased)}

    def after(self, kind: str, workers: Iterable[str]) -> "Roster":
        named = frozenset(workers)
        if kind == "include" and any(map(self.has_erased, named)):
            raise InputError("An erased worker cannot be included again, as their votes are gone. Give them a new id.")
        if kind == "exclude":
            changed = replace(self, excluded=self.excluded | {name for name in named if not self.has_erased(name)})
        else:
            erased = self.erased | set(map(self.digest, named)) if kind == "erase" else self.erased
            changed = replace(self, excluded=self.excluded - named, erased=erased)
        if len(changed.excluded) + len(changed.erased) > limits.MAX_EXCLUDED:
            raise InputError(f"A store can leave out at most {limits.MAX_EXCLUDED:,} workers. Filter the source.")
        return changed

    def digest(self, worker: str) -> str:
        return hashlib.sha256(f"{self.salt}:{worker}".encode()).hexdigest()[:32]

    def has_erased(self, worker: str) -> bool:
        return self.digest(worker) in self.erased

    def erases(self, keys: Array) -> np.ndarray:
        return (
            mask(each_distinct(self.ids(keys), self.has_erased, pa.bool_()))
            if self.erased
            else np.zeros(len(keys), bool)
        )

    def bars(self, keys: Array) -> np.ndarray:
        is_erased = self.erases(keys)
        return is_erased | mask(pc.is_in(self.ids(keys), pa.array(self.excluded))) if self.excluded else is_erased

    def ids(self, keys: Array) -> Array:
        return id_in(keys) if self.has_questions else keys
