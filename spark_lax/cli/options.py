"""Every option, once: it is both a flag and, with underscores, a key of the config file."""

from collections.abc import Iterator
from dataclasses import Field, dataclass, fields
from typing import Any

from spark_lax.methods.base import AUTO
from spark_lax.methods.classes.registry import DEFAULT, METHODS


@dataclass(frozen=True)
class Option:
    name: str
    kind: type
    commands: str
    help: str

    @property
    def flag(self) -> str:
        return flag_of(self.name)


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


COMMANDS = {
    "aggregate": "Turn a table of votes into labels and worker qualities.",
    "update": "Add one batch of votes to a label store.",
    "stream": "Add new files or rows to a label store as they arrive.",
    "history": "List the batches of a label store.",
    "rollback": "Return a label store to the state after a batch.",
    "cleanup": "Compact a label store, and remove abandoned attempts.",
    "retract": "Take some votes, or all votes on some tasks, back from a label store.",
    "exclude": "Stop counting some workers' votes in a label store, or with --undo count them again.",
    "erase": "Remove some workers' ids and votes from a label store for good.",
    "refresh": "Decide all tasks of a label store again.",
    "changes": "List the labels of a store that have changed since a batch.",
    "audit": "Measure the gap between groups in a table of labels.",
    "evaluate": "Score labels against --truth, or compare methods on votes with --gold.",
    "rates": "Estimate each class's true share, or a true mean, with an interval, from votes and random gold.",
    "explain": "Show the votes on one task, and what each weighed.",
    "rank": "Score items from pairwise comparisons.",
    "agreement": "Measure how well workers agree: overall, by class, by worker and by pair.",
    "demo": "Aggregate simulated votes, and show the gain over majority vote.",
}

_READERS = "aggregate update stream audit evaluate rates explain rank agreement"
_FITTERS = "aggregate update stream"
_OF_KINDS = "aggregate evaluate agreement"
_UPKEEP = "retract exclude erase refresh"
_PUBLISHERS = f"update stream rollback {_UPKEEP}"
_TABLE_READERS = f"{_READERS} retract"
_STORE_WRITERS = "update stream"


def method_options() -> Iterator[Option]:
    """One for each setting that any method declares."""
    users: dict[str, dict[str, Field[Any]]] = {}
    for name, method in METHODS.items():
        for setting in fields(method):
            users.setdefault(setting.name, {})[name] = setting
    for name, settings in users.items():
        defaults = {each.default for each in settings.values()}
        default = next(iter(defaults))
        help = next((each.metadata["help"] for each in settings.values() if each.metadata), name.replace("_", " "))
        help += f" (default {default})" if len(defaults) == 1 and default is not None else ""
        commands = _FITTERS if any(METHODS[user].takes_prior for user in settings) else "aggregate"
        commands += " explain"
        if name == "tie_label":
            commands += " rank"
            help += "; rank: one more verdict that means a tie"
        yield Option(
            name,
            str if default is None else type(default),
            commands,
            f"{', '.join(settings)}: {help}".replace("%", "%%"),
        )


METHOD_OPTIONS = list(method_options())
METHOD_SETTINGS = [option.name for option in METHOD_OPTIONS]

OPTIONS = [
    Option("input", str, _TABLE_READERS, "a file, folder, glob or catalog table"),
    Option(
        "output", str, "aggregate update audit evaluate rates rank agreement changes demo", "the folder for the results"
    ),
    Option("output_file", str, "aggregate", "write the labels as one .csv file, or all tables as one .xlsx workbook"),
    Option("output_table", str, "aggregate", "write the tables PREFIX_labels, PREFIX_workers and PREFIX_rejected"),
    Option(
        "output_format",
        str,
        "aggregate update audit rank agreement changes",
        "parquet (default), csv, jsonl, orc, delta or, for --output-table, iceberg",
    ),
    Option(
        "overwrite",
        bool,
        "aggregate update audit evaluate rates rank agreement changes",
        "replace earlier output, once the new is whole",
    ),
    Option("report", bool, "aggregate update audit rank agreement rates", "write report.html (default)"),
    Option("review", int, "aggregate", "also write the N tasks most worth another vote"),
    Option("budget", int, "aggregate", "also write how N more votes are best spent"),
    Option("accuracy", float, "aggregate", "with gold, find the confidence from which labels reach this accuracy"),
    Option(
        "abstain",
        list,
        f"{_FITTERS} evaluate rates explain rank agreement",
        "answers that are no votes, separated by commas",
    ),
    Option("min_votes", int, f"{_FITTERS} evaluate rates explain agreement", "a task with fewer votes gets no label"),
    Option(
        "repeats",
        str,
        "aggregate evaluate rates explain rank agreement",
        "latest (default), or all to share a worker's vote among their answers; rank counts all by default",
    ),
    Option("kind", str, f"{_FITTERS} evaluate rates", "of answer: single (default), multi, ordinal or numeric"),
    Option(
        "order", list, f"{_OF_KINDS} {_STORE_WRITERS}", "the levels of a rating from low to high, separated by commas"
    ),
    Option("max_labels", int, _FITTERS, "multi: the most classes that a task can get"),
    Option(
        "label_separator", str, f"{_OF_KINDS} {_STORE_WRITERS}", "multi: what stands between the classes of an answer"
    ),
    Option("decimal", str, f"{_OF_KINDS} {_STORE_WRITERS} rates", "the decimal mark, where the numbers do not show it"),
    Option("question_col", str, f"{_FITTERS} evaluate agreement rates", "the column of questions"),
    Option(
        "label_cols", list, f"{_FITTERS} agreement rates", "a column of labels for each question, separated by commas"
    ),
    Option("left_col", str, "rank", "the column of left items"),
    Option("right_col", str, "rank", "the column of right items"),
    Option("level", str, "agreement", "nominal (default), ordinal, interval, sets or jaccard"),
    Option("pair_workers", int, "agreement", "how many of the busiest workers are compared in pairs (default 200)"),
    Option("worker_from_file", bool, _READERS, "each file is one worker's, and named after them"),
    Option("workflow", str, _READERS, "zooniverse: a workflow's id, or id:version"),
    Option(
        "exclude",
        list,
        "aggregate explain rates rank agreement",
        "workers whose votes do not count, separated by commas",
    ),
    Option("workers", list, "exclude erase", "the workers, separated by commas"),
    Option("undo", bool, "exclude", "count their votes again"),
    Option("since", str, "changes", "a batch id; by default that of the batch before the last"),
    Option("question", str, "explain", "in a store with questions, the one to explain"),
    Option("by", str, "rates", "a per-task column to split by"),
    Option("pair_col", str, "rates", "the column of prompts that the groups share, to pair their differences"),
    Option("weights", str, "agreement", "of the weighted kappa and AC2: quadratic (default) or linear"),
    Option("task", str, "explain", "the task to explain"),
    Option(
        "store",
        str,
        f"update stream history rollback cleanup {_UPKEEP} changes explain",
        "the folder of the label store",
    ),
    Option("batch_id", str, f"update rollback {_UPKEEP}", "names the batch; a retry must repeat it"),
    Option(
        "format",
        str,
        _TABLE_READERS,
        "csv, tsv, json, jsonl, parquet, orc, delta, xlsx, table, wide, survey, counts, lists, mturk, toloka, appen, "
        "label-studio, sagemaker, zooniverse, prodigy, doccano",
    ),
    Option("task_col", str, _TABLE_READERS, "the column of tasks, or several as A,B"),
    Option("where", str, _READERS, "read only the rows that meet this condition in Spark SQL"),
    Option("query", str, "aggregate update rates explain rank agreement", "a Spark SQL query, in place of INPUT"),
    Option("param", dict, _READERS, "the value of a :NAME in --where or --query, which stays text; can be repeated"),
    Option("worker_col", str, _TABLE_READERS, "the column of workers"),
    Option("label_col", str, _READERS, "the column of labels"),
    Option("time_col", str, _READERS, "the column of times; a worker's latest vote counts"),
    Option("group_col", str, f"{_FITTERS} audit explain", "the column of each task's group"),
    Option("worker_cols", list, _READERS, "for wide tables, the workers' columns, separated by commas"),
    Option("answer_cols", list, _READERS, "for surveys, the questions' columns, as A,B or FIRST..LAST"),
    Option("class_cols", list, _READERS, "for counts, the classes' columns, as A,B or FIRST..LAST"),
    Option("list_separator", str, _READERS, "for lists, what stands between the answers in a cell"),
    Option("exact_labels", bool, _READERS, "keep Cat and cat, or 1 and 1.0, apart in text files"),
    Option("day_first", bool, _READERS, "01/02/2026 is the first of February"),
    Option("encoding", str, _TABLE_READERS, "of a CSV file, if not UTF-8, UTF-16 or Windows-1252"),
    Option("separator", str, _TABLE_READERS, "of a CSV file, if not a comma, semicolon, tab or bar"),
    Option("sheet", str, _TABLE_READERS, "the sheet of a workbook"),
    Option("method", str, f"{_FITTERS} rates explain", f"{', '.join([*METHODS, AUTO])} (default {DEFAULT})"),
    Option("methods", list, "evaluate", "the methods to compare, separated by commas"),
    *METHOD_OPTIONS,
    Option("shards", int, f"{_FITTERS} evaluate rates explain agreement", "by default one for each 1,000,000 rows"),
    Option("seed", int, f"{_READERS} demo", "orders tasks and settles ties (default 0)"),
    Option("gold", str, "aggregate update evaluate rates explain rank", "a table of known labels: task and label"),
    Option("gold_col", str, "aggregate update evaluate rates explain", "the column of --gold with the known labels"),
    Option("calibrate", bool, "aggregate explain", "temper confidence, and calibrate it on any gold (default)"),
    Option("prior", str, "aggregate explain", "a saved model to continue from"),
    Option("prior_col", str, "aggregate", "bayes: a classifier's probability of --positive for each task"),
    Option("tasks", str, "aggregate update audit rates explain", "a table of per-task columns, joined on the task"),
    Option("epsilon", float, f"{_FITTERS} audit", "the largest gap between the groups' rates"),
    Option("criterion", str, _FITTERS, "the rates: parity (default), opportunity, odds or all-classes"),
    Option("group_cols", list, f"{_FITTERS} audit", "several columns of groups to cross, separated by commas"),
    Option("positive", str, f"{_FITTERS} audit", "the class whose rate is compared"),
    Option("truth", str, "aggregate audit evaluate", "a table of true labels: task and label"),
    Option("truth_col", str, "aggregate audit evaluate", "the column of --truth with the true labels"),
    Option("votes", str, "audit", "the votes behind the labels, for each worker's own gap"),
    Option("score_col", str, "audit", "the column of P(positive), if there is no column of probabilities"),
    Option("epsilons", list, "audit", "the limits of the trade-off curve, separated by commas"),
    Option("keep_votes", bool, _STORE_WRITERS, "keep votes, so that late ones can join them (default)"),
    Option("half_life", float, _STORE_WRITERS, "the number of batches after which a vote counts half"),
    Option("overlap", str, "update", "read only the rows from this long before the newest stored time on"),
    Option("publish", str, _PUBLISHERS, "a Delta or Iceberg table, by name or path, to keep equal to the labels"),
    Option("publish_format", str, _PUBLISHERS, "delta or iceberg, for a new table; by default what the catalog takes"),
    Option("publish_details", bool, _PUBLISHERS, "also keep tables of workers, batches and changes, for SQL readers"),
    Option("deletion_vectors", bool, _PUBLISHERS, "in a published Delta table (default); older readers refuse them"),
    Option("deleted_col", str, _STORE_WRITERS, "a flag or time that marks deleted rows, whose votes are taken back"),
    Option("follow", bool, _STORE_WRITERS, "read what changed in a Delta or Iceberg table (default for a new store)"),
    Option("resync", bool, "update", "read the whole followed table, and make the store's votes equal to it"),
    Option("checkpoint", str, "stream", "the stream's checkpoint folder"),
    Option("every", str, "stream", "keep running at this interval, such as '5 minutes'"),
    Option("files_per_batch", int, "stream", "the most files in one batch (default 100)"),
    Option("keep", int, "cleanup", "how many of the latest batches stay readable (default 7)"),
    Option("max_rejected_share", float, _FITTERS, "gate: the largest share of rows rejected"),
    Option("min_agreement", float, _FITTERS, "gate: the lowest Krippendorff's alpha"),
    Option("max_gap", float, _FITTERS, "gate: the largest gap between groups"),
    Option(
        "engine", str, " ".join(COMMANDS), "auto (default), memory or spark; auto takes memory for small local files"
    ),
    Option("scratch", str, f"{_READERS} {_UPKEEP} cleanup", "a path for intermediate files, where Spark may not cache"),
    Option("verbose", bool, " ".join(COMMANDS), "show Spark's own log, and tracebacks"),
]
