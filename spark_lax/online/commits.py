"""The three kinds of commit: a batch, a rollback and a clean-up."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from spark_lax.engine.files import Location, PathLike
from spark_lax.engine.steps import Steps, log
from spark_lax.errors import ConcurrentWriteError, GateError, InputError
from spark_lax.fairness.binning import TooFewGroupsError, UnknownPositiveError
from spark_lax.fairness.fair_labels import fair_crowd
from spark_lax.fairness.rule import Cuts
from spark_lax.fairness.scores import Scored
from spark_lax.online.commit_log import CommitLog, new_attempt, number_of
from spark_lax.online.settings import StoreSettings
from spark_lax.online.snapshot import FORMAT_VERSION, MANIFEST, Snapshot, numbers_in, ranges_of, typed_labels
from spark_lax.version import __version__


class Attempt:
    """A folder that nobody reads until the commit log names it."""

    def __init__(self, before: Snapshot, kind: str, batch_id: str | None = None) -> None:
        self._log = CommitLog(before.root / "commits")
        self._before = before
        self.number = before.number + 1
        self.name = new_attempt(self.number, batch_id)
        self.folder: Location = before.root / "attempts" / self.name
        self.manifest = {
            "format": "spark-lax store",
            "format_version": FORMAT_VERSION,
            "written_by": __version__,
            "store_id": before.manifest.get("store_id", self.name[-16:]),
            "kind": kind,
            "batch_id": batch_id,
            "settings": before.manifest["settings"],
            "state": before.state,
            "base": before.base,
        }

    @property
    def outcome(self) -> Snapshot:
        """The store as it would be after this attempt."""
        after = Snapshot(
            self._before.spark, self._before.root, self._before.commits | {self.number: self.name}, self.number
        )
        after.__dict__["manifest"] = self.manifest
        return after

    @contextmanager
    def committing(self) -> Iterator[None]:
        try:
            yield
        except (InputError, GateError):
            self.folder.delete()
            raise
        except Exception as error:
            # A clean-up by the winner may have removed files that this attempt was using.
            if self.number in self._log.read().commits:
                raise self._lost() from error
            raise
        self.manifest["committed_at"] = datetime.now(UTC).isoformat(timespec="seconds")
        (self.folder / MANIFEST).write_json(self.manifest)
        if self._log.decide(self.name) != self.name:
            self.folder.delete()
            raise self._lost()

    def _lost(self) -> ConcurrentWriteError:
        return ConcurrentWriteError(
            f"Another writer committed to '{self._before.root}' first, so this one changed nothing. Run it again."
        )


def fit_fairness(
    attempt: Attempt, settings: StoreSettings, scratch: PathLike | None, steps: Steps
) -> dict[str, Any] | None:
    """Fits the rule to all current labels, and puts it in the attempt's state. Without ε it only measures."""
    after, state = attempt.outcome, attempt.manifest["state"]
    layout = after.layout
    if not layout or not layout.group or settings.positive is None:
        return None
    labels = layout.labels_table(typed_labels(after.label_rows(), layout))
    epsilon = 1.0 if settings.epsilon is None else settings.epsilon
    try:
        fair = fair_crowd(
            labels,
            group_col=layout.group.name,
            epsilon=epsilon,
            positive=settings.positive,
            seed=settings.seed,
            scratch=scratch,
        )
    except (TooFewGroupsError, UnknownPositiveError) as error:
        # An early batch can lack a group or a class. Then there is no gap.
        scored = Scored.of(labels, layout.group.name, settings.positive)
        cuts = Cuts(scored.positive, None, epsilon, settings.seed, scored.column_names, {}, {})
        warning = f"No gap yet: {error}"
        summary: dict[str, Any] = {"gap_before": 0.0, "gap_after": 0.0, "flips": 0, "groups": {}, "warnings": [warning]}
        log.warning(warning)
    else:
        cuts, summary = fair.rule._cuts, fair.summary
        steps.seconds |= summary.pop("timings")
    if settings.epsilon is not None:
        state["rule"] = cuts.as_json()
    return summary


def roll_back(before: Snapshot, target: Snapshot) -> None:
    attempt = Attempt(before, "rollback")
    with attempt.committing():
        attempt.manifest |= {"state": target.state, "summary": {"returned_to": target.manifest["batch_id"]}}


def clean_up(before: Snapshot, keep: int) -> dict[str, int]:
    """Taking the next commit number first makes every attempt under a lower one a certain loser."""
    attempt = Attempt(before, "clean-up")
    batches = numbers_in(before.state["batches"])
    oldest = before.at(batches[max(len(batches) - keep, 0)])
    compacts = oldest.fits(before.base) and len(oldest.segments) > 1
    with attempt.committing():
        if compacts:
            labels = oldest.label_rows()
            labels.hint("rebalance").write.parquet((attempt.folder / "labels").uri)
            if before.settings.keep_votes:
                current = oldest.read("votes", oldest.segments).join(labels, ["task", "commit"], "left_semi")
                current.hint("rebalance").write.parquet((attempt.folder / "votes").uri)
            covered = ranges_of(number for number in batches if number <= oldest.number)
            attempt.manifest["base"] = {"commit": attempt.number, "through": oldest.number, "batches": covered}
        attempt.manifest["summary"] = {"segments_compacted": len(oldest.segments) if compacts else 0}
    return attempt.manifest["summary"] | {"attempts_removed": _remove_unused(attempt.outcome)}


def _remove_unused(now: Snapshot) -> int:
    abandoned = [
        name
        for name in (now.root / "attempts").names()
        if name[:10].isdigit() and now.commits.get(number_of(name), name) != name
    ]
    for name in abandoned:
        (now.root / "attempts" / name).delete()
    if base := now.base:
        # The oldest readable batch can be a quiet one, which uses the tallies of an earlier commit.
        needed_tallies = now.at(base["through"]).state["tallies"]
        later = set(range(base["through"] + 1, now.number + 1))
        old_bases = {
            number for number in later if number < base["commit"] and now.at(number).manifest["kind"] == "clean-up"
        }
        for number in sorted({*range(1, base["through"] + 1), *old_bases} - {base["commit"]}):
            for table in ("votes", "labels", *(["tallies"] if number != needed_tallies else [])):
                (now.folder(number) / table).delete()
    CommitLog(now.root / "commits").remove_ballots(below=now.number - 1)
    return len(abandoned)
