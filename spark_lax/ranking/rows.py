"""Answers that say which of two items is better."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import mask, whole
from spark_lax.errors import InputError
from spark_lax.votes import names
from spark_lax.votes.blanks import is_blank, null_if_blank
from spark_lax.votes.columns import LEFT_OUT_COL, Column, HasColumns, find_id
from spark_lax.votes.counting import PLAIN, Counting
from spark_lax.votes.text import as_text, each_distinct, text_like

TIE = "tie"
_TIES = ("tie", "draw", "equal", "same", "both", "neither", "tie(bothbad)", "bothbad", "=")
_SIDES = {"left": ("left", "a", "modela", "first"), "right": ("right", "b", "modelb", "second")}
_USUAL = {"left": ("model_a", "item_a", "option_a"), "right": ("model_b", "item_b", "option_b"), "label": ("winner",)}


@dataclass(frozen=True)
class PairRows:
    """Gives `worker`, `left` and `right` as text, the share that the left item `won`, and a `reason` to be left out."""

    left: Column
    right: Column
    label: Column | None
    worker: Column | None
    left_out: str | None = None
    counting: Counting = PLAIN

    @staticmethod
    def of(
        table: HasColumns, given: dict[str, str | None], counting: Counting = PLAIN, what: str = "table"
    ) -> "PairRows":
        """`given` has the roles that are wanted, each with its column or None."""

        def column(role: str) -> Column | None:
            if role not in given:
                return None
            usual = [role, *_USUAL.get(role, ()), *names.SYNONYMS.get(role, ())]
            name = given[role] or next((each for each in usual if names.matching(table.names, [each])), role)
            return find_id(table, name, f"{role}_col", what)

        left, right, label, worker = found = list(map(column, ("left", "right", "label", "worker")))
        if len({each.name for each in found if each}) < len(given):
            raise InputError("One column is named for two roles. Give left, right, label and worker each their own.")
        assert left
        assert right
        return PairRows(left, right, label, worker, LEFT_OUT_COL if LEFT_OUT_COL in table.names else None, counting)

    @property
    def inputs(self) -> list[str]:
        columns = filter(None, [self.left, self.right, self.label, self.worker])
        return [*(each.name for each in columns), *filter(None, [self.left_out])]

    def items(self, part: pa.Table) -> tuple[pa.Array, pa.Array]:
        return as_text(part[self.left.name]), text_like(part[self.right.name], self.left.type)

    def __call__(self, part: pa.Table) -> pa.Table:
        assert self.label
        (left, right), answer = self.items(part), as_text(part[self.label.name])
        worker = as_text(part[self.worker.name]) if self.worker else pa.repeat("gold", len(part))
        named = text_like(part[self.label.name], self.left.type)
        is_left, is_right = (mask(pc.equal(named, side)) for side in (left, right))
        others = pc.if_else(is_left | is_right, pa.scalar(None, pa.string()), answer)
        by_word = each_distinct(others, self._won_by_word, pa.float64()).to_numpy(zero_copy_only=False)
        won = np.where(is_left, 1.0, np.where(is_right, 0.0, by_word))
        faults = {
            "blank item": mask(pc.or_(is_blank(left), is_blank(right))),
            "blank worker": mask(is_blank(worker)),
            "blank label": mask(is_blank(answer)),
            "an item against itself": mask(pc.equal(left, right)),
            "label names neither item": np.isnan(won),
        }
        reasons = [null_if_blank(as_text(part[self.left_out]))] if self.left_out else []
        reasons += [self.counting.abstentions(others)] if self.counting.abstain else []
        nothing = pa.nulls(len(part), pa.string())
        reasons += [pc.if_else(at, why, nothing) for why, at in faults.items() if at.any()]
        reason = whole(pc.coalesce(*reasons, nothing))
        return pa.table({"worker": worker, "left": left, "right": right, "won": won, "reason": reason})

    def _won_by_word(self, text: str) -> float | None:
        word = names.plain(text)
        for won, side, column in ((1.0, "left", self.left), (0.0, "right", self.right)):
            if word in (*_SIDES[side], names.plain(column.name)):
                return won
        return 0.5 if word in _TIES else None
