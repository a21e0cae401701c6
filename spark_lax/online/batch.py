"""Apply one batch to a snapshot: write its segment and the new tallies into an attempt's folder."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_lax import limits
from spark_lax.core.counts import Known
from spark_lax.core.packing import too_many_classes
from spark_lax.core.shard import Shard, Space
from spark_lax.core.survey import REPEAT
from spark_lax.engine.columns import typed_classes
from spark_lax.engine.files import Location
from spark_lax.engine.hold import Holder
from spark_lax.engine.steps import Steps
from spark_lax.errors import InputError
from spark_lax.fitting import checks
from spark_lax.fitting.fitted import Fitted, decided_labels
from spark_lax.fitting.sharding import Sharding
from spark_lax.methods.base import Method
from spark_lax.methods.la_onepass import LaOnePass
from spark_lax.online import tally_book
from spark_lax.online.intake import Intake, merged_votes, stored_for, with_task_facts
from spark_lax.online.settings import StoreSettings
from spark_lax.online.snapshot import SCHEMAS, Snapshot, numbers_in, ranges_of


@dataclass
class Batch:
    before: Snapshot
    settings: StoreSettings
    intake: Intake
    folder: Location
    holder: Holder
    steps: Steps

    def __post_init__(self) -> None:
        self.number = self.before.number + 1
        self.state = self.before.state
        rejected = self.intake.rejected
        self.summary: dict[str, Any] = {
            "method": self.settings.method,
            "rows_in": self.intake.votes + rejected.total(),
            "votes_counted": 0,
            "votes_changed": 0,
            "votes_already_stored": 0,
            "rows_rejected": rejected.total(),
            "rejected_by_reason": dict(sorted(rejected.items())),
            "tasks": 0,
            "new_tasks": 0,
            "krippendorff_alpha": None,
            "agreement_dropped": [],
            "notes": [],
            "warnings": [],
        }

    def apply(self) -> None:
        """Leaves `state` and `summary` as the manifest should hold them."""
        if not self.intake.votes:
            return
        with self.steps.step("merge", "Merging the batch with the stored votes"):
            earlier = self._write_votes()
        if not self._votes_to_decide:
            return
        with self.steps.step("fit", f"Continuing from the stored counts with {self.settings.method}"):
            kept = self._kept_tallies(earlier)
            fitted = self._fit(kept)
        with self.steps.step("write", "Writing the labels and the counts"):
            self._write_labels(fitted)
            self._write_tallies(fitted, kept)

    def _write_votes(self) -> DataFrame | None:
        """Writes all votes of the tasks that change. Returns those tasks' stored votes, if there are any."""
        before, keeps = self.before, self.settings.keep_votes
        known, segments = stored_for(self.intake, before, self.holder)
        stored = before.read("votes", segments).join(known, ["task", "commit"], "inner") if keeps and segments else None
        stored = stored and self.holder.hold(stored)
        merged = self.holder.hold(with_task_facts(merged_votes(self.intake.usable, stored, self.settings.seed)))
        self._count(merged)
        if not self._votes_to_decide:
            return None
        changed = merged.where("task_changed")
        self._known_tasks = known.join(changed, "task", "left_semi").count() if segments else 0
        self._votes = changed.select("task", "worker", "label", "time", "group", "gold")
        if keeps:
            self._write("votes", self._votes.withColumn("commit", F.lit(self.number)))
        return stored and stored.join(changed, "task", "left_semi")

    def _count(self, merged: DataFrame) -> None:
        offered = F.col("rows") > 0
        conflicts = [
            F.min(F.when(F.col(name) != F.col(f"other_{name}"), F.array("task", f"other_{name}", name)))
            for name in ("group", "gold")
        ]
        pairs, counted, replaced, decided, *clashes = merged.agg(
            F.count_if(offered),
            F.count_if(offered & F.col("changed")),
            F.count_if(F.col("changed") & F.col("was_stored")),
            F.count_if("task_changed"),
            *conflicts,
        ).take(1)[0]
        for what, clash in zip(("group", "gold label"), clashes, strict=True):
            if clash:
                raise InputError(
                    f"Task '{clash[0]}' has two {what}s, '{clash[1]}' and '{clash[2]}'. Give each task one {what}."
                )
        rejected = self.intake.rejected + Counter({REPEAT: self.intake.votes - pairs})
        self._votes_to_decide = decided
        self.summary |= {
            "votes_counted": counted,
            "votes_changed": replaced,
            "votes_already_stored": pairs - counted,
            "rows_rejected": rejected.total(),
            "rejected_by_reason": dict(sorted(rejected.items())),
        }

    def _kept_tallies(self, earlier: DataFrame | None) -> DataFrame:
        """The stored tallies, faded by one batch, and without the tasks that are decided again."""
        share = self.settings.kept_per_batch
        kept = self.before.tallies().withColumn("weight", tally_book.gridded(F.col("weight") * share))
        if earlier is None:
            return kept
        return self.holder.hold(tally_book.summed(kept, tally_book.taken_back(earlier, share, self.state["age"] + 1)))

    def _fit(self, kept: DataFrame) -> Fitted:
        method, layout = self.settings.aggregator, self.intake.layout
        rows = self._votes.drop(*(role for role in ("time", "group") if role not in layout.fields))
        sharding = Sharding(layout, [method], self.settings.shards, self.settings.seed)
        shards = sharding.run(rows, None, self.holder, Space(tuple(self.state["classes"])))
        if shards.space.class_count > limits.MAX_CLASSES:
            raise too_many_classes(list(shards.space.classes))
        if method.iterates and self.state["workers"] > shards.driver_limit:
            raise checks.too_large(method, shards.space)
        typed_classes(shards.space.classes, layout.label.dataType)
        prior = tally_book.counts_from(kept, method, shards.space, self.holder) if self.state["tallies"] else None
        prior = tally_book.per_task(prior, sum(self.state["votes_by_class"].values()) / max(self.state["tasks"], 1))
        as_text = replace(layout, label=T.StructField(layout.label.name, T.StringType()))
        return Fitted.of(shards, as_text, [method], prior, judged=False)

    def _write_labels(self, fitted: Fitted) -> None:
        labels, counter = fitted.labels(), _counter(fitted.solution.method)
        if counter == fitted.solution.method:
            labels = labels.withColumn("counted", F.col("label"))
        else:
            classes = pa.array(fitted.shards.space.classes)

            def counted(shard: Shard, known: Known) -> pa.RecordBatch:
                return pa.record_batch(
                    [shard.tasks, classes.take(decided_labels(counter, shard, known))], names=["task", "counted"]
                )

            basis = counter.basis(fitted.solution.fit)
            labels = labels.join(fitted.shards.rows(counted, basis, "task string, counted string"), "task", "inner")
        stamps = {"age": F.lit(self.state["age"] + 1), "commit": F.lit(self.number)}
        self._write("labels", labels.withColumns(stamps | ({} if fitted.layout.group else {"group": F.lit(None)})))

    def _write_tallies(self, fitted: Fitted, kept: DataFrame) -> None:
        added = fitted.tallies(_counter(fitted.solution.method))
        added = self.holder.hold(added.withColumn("weight", F.col("votes").cast("double")))
        tallies = self._write("tallies", tally_book.summed(kept, added))
        by_class = tallies.groupBy("answer").agg(F.sum("votes")).collect()  # One row a class.
        run = fitted.summary()
        new_tasks = run["tasks"] - self._known_tasks
        self.summary |= {
            name: run[name] for name in ("tasks", "gold_tasks", "krippendorff_alpha", "shards", "warnings")
        }
        self.summary["new_tasks"] = new_tasks
        if self.state["tallies"]:
            self.summary["agreement_dropped"] = tally_book.sharp_drops(kept, added)
        self.state |= {
            "segments": ranges_of([*numbers_in(self.state["segments"]), self.number]),
            "tallies": self.number,
            "columns": {role: field.jsonValue() for role, field in self.intake.layout.fields.items()},
            "classes": run["classes"],
            "votes_by_class": dict(sorted(map(tuple, by_class))),
            "tasks": self.state["tasks"] + new_tasks,
            "workers": run["workers"],
            "age": self.state["age"] + 1,
        }

    def _write(self, table: str, rows: DataFrame) -> DataFrame:
        folder, reader = self.folder / table, self.before.spark.read.schema(SCHEMAS[table])
        fields = self.before.read(table, []).schema
        rows.select(*(F.col(field.name).cast(field.dataType) for field in fields)).hint("rebalance").write.parquet(
            folder.uri
        )
        return reader.parquet(folder.pattern)


def _counter(method: Method) -> Method:
    """Whose labels the counts follow. As in the paper, those of la-twopass follow its scan."""
    return LaOnePass(**method.settings) if isinstance(method, LaOnePass) else method
