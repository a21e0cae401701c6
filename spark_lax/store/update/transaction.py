"""One batch of any kind, from its checked rows to its commit and its summary."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from spark_lax.engines.base import RunCache
from spark_lax.engines.files import PathLike
from spark_lax.errors import InputError
from spark_lax.formats.store import numbers_in, ranges_of
from spark_lax.gates import Gates
from spark_lax.steps import Steps, log
from spark_lax.store.diff import changes_between
from spark_lax.store.exclusions import Roster
from spark_lax.store.log.attempt import Attempt
from spark_lax.store.settings import StoreSettings
from spark_lax.store.snapshot import Snapshot
from spark_lax.store.update import window
from spark_lax.store.update.batch import Batch
from spark_lax.store.update.fair_refit import fit_fairness, follow_fairness, require_measurable
from spark_lax.store.update.intake import Intake
from spark_lax.votes.columns import NOTES, WARNINGS

_WILD_TIMES = (
    "Some times lie in the future, or seem to be in another unit than the rest. Their votes count, and overlap goes "
    "by the other rows. Correct them at the source, as no later answer can replace such a vote."
)
_NO_VOTES = "No task has changed. Check that the workers are spelled as in the votes; the change holds for later ones."


@dataclass(frozen=True)
class Commit:
    before: Snapshot
    settings: StoreSettings
    cache: RunCache
    steps: Steps
    scratch: PathLike | None
    gates: Gates | None = None
    stream: str | None = None
    has_overlap: bool = False

    def of(
        self,
        kind: str,
        batch_id: str,
        intake: Intake,
        workers: Sequence[str] = (),
        fingerprint: str | None = None,
        notes: Mapping[str, Any] = {},
    ) -> dict[str, Any]:
        before, attempt = self.before, Attempt(self.before, kind, batch_id)
        roster = replace(Roster.of(attempt.manifest), has_questions=bool(self.settings.question_col))
        with attempt.committing():
            batch = Batch(before, self.settings, intake, attempt, self.cache, self.steps, roster.after(kind, workers))
            batch.apply()
            newest, has_wild_times = window.newest_time(
                before.state["newest_time"], intake.seen.newest_times, intake.columns.time
            )
            state: dict[str, Any] = batch.outcome.state | batch.roster.state
            state["batches"] = ranges_of([*numbers_in(before.state["batches"]), attempt.number])
            state |= {"newest_time": newest, "stream": self.stream or before.state["stream"]}
            attempt.manifest |= {"settings": self.settings.flat, "state": state}
            attempt.manifest |= {"fingerprint": fingerprint or intake.fingerprint, "facts": intake.facts}
            if kind == "erase" and before.segments:
                attempt.manifest["base"] = {
                    "commit": attempt.number,
                    "through": attempt.number,
                    "batches": state["batches"],
                }
            summary = {"batch_id": batch_id, "replayed": False, **batch.summary, **self._fairness(attempt, batch)}
            summary |= {"workers": state["workers"], "classes": state["classes"], "store_tasks": state["tasks"]}
            summary |= {"store_votes": sum(state["votes_by_class"].values()), "fairness": state["fairness"]}
            summary |= {"notes": list(notes.get(NOTES, [])), "timings": self.steps.seconds}
            summary |= (
                {"named_workers": [name for name in workers if not batch.roster.has_erased(name)]} if workers else {}
            )
            summary["warnings"] += [*notes.get(WARNINGS, []), *(state["fairness"] or {}).get("warnings", [])]
            summary["warnings"] += [_WILD_TIMES] * (has_wild_times and self.has_overlap)
            summary["warnings"] += [_NO_VOTES] * bool(workers and not batch.changes_labels and self.settings.keep_votes)
            if self.gates and summary["rows_in"]:
                if self.gates.max_gap is not None:
                    require_measurable(state, self.settings)
                self.gates.check(summary, summary["fairness"])
            attempt.manifest["summary"] = summary
        attempt.tidy()
        for warning in summary["warnings"]:
            log.warning(warning)
        return summary

    def _fairness(self, attempt: Attempt, batch: Batch) -> dict[str, int]:
        """Leaves it in the state. A new rule can change any label, so the changes are then counted again."""
        before, settings, state = self.before, self.settings, attempt.manifest["state"]
        is_renamed = settings.positive != (before.manifest["settings"] or settings.flat).get("positive")
        if not batch.changes_labels and not is_renamed:
            return {}
        kept = (
            None
            if is_renamed or batch.kind == "refresh"
            else follow_fairness(attempt, batch.followed, batch.outcome.fair_sums)
        )
        state["fairness"] = kept or fit_fairness(attempt, settings, self.scratch, self.steps)
        cuts = [
            [(each["rule"] or {}).get(name) or None for name in ("cuts", "offsets", "exceptions")]
            for each in (before.state, state)
        ]
        if cuts[0] == cuts[1] or not before.segments:
            return {}
        changes = changes_between(before, attempt.outcome)
        return {"labels_changed": changes.parts(changes.names).map(lambda rows: len(rows.drop_null())).total(sum) or 0}


def replayed(seen: Snapshot, kind: str, fingerprint: str, facts: str | None) -> dict[str, Any]:
    manifest, other = seen.manifest, None
    if manifest["kind"] != kind:
        other = f"as {'an update' if manifest['kind'] == 'batch' else manifest['kind']}"
    elif manifest["fingerprint"] != fingerprint:
        other = f"with other {'votes' if kind == 'batch' else 'workers'}"
    elif facts is not None and manifest["facts"] not in (None, facts):
        other = "with other gold, groups or rejections"
    if other:
        raise InputError(
            f"The batch '{manifest['batch_id']}' is already stored, {other}. "
            "Give this a new batch id, or roll back to the batch before it."
        )
    return manifest["summary"] | {"replayed": True}
