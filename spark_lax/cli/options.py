"""Every option, once, in the groups and the order in which `--help` shows them."""

from dataclasses import replace

from spark_lax.cli.commands import COMMANDS
from spark_lax.cli.option import Option, option_for_setting, settings_of
from spark_lax.kinds.registry import KINDS
from spark_lax.methods.classes.registry import DEFAULT, METHODS

_ALL = " ".join(COMMANDS)
_STORE_WRITERS = "update stream"
_FITTERS = f"aggregate {_STORE_WRITERS}"
_READERS = f"{_FITTERS} audit evaluate rates explain rank agreement"
_TABLE_READERS = f"{_READERS} retract"
_UPKEEP = "retract exclude erase refresh"
_PUBLISHERS = f"{_STORE_WRITERS} rollback {_UPKEEP}"
_FOLDER_WRITERS = "aggregate update audit evaluate rates rank agreement changes"
_TAKE_GOLD = "aggregate update evaluate rates explain"
# The settings of kinds that say how answers are spelled, which the commands that only read answers need too.
_ALSO_FOR = {
    "order": "evaluate agreement",
    "label_separator": "evaluate agreement",
    "decimal": "evaluate agreement rates",
}


def method_options() -> list[Option]:
    options = []
    for name, declared in settings_of(METHODS.values()).items():
        # A store can only use a method that continues from earlier counts.
        commands = _FITTERS if any(method.takes_prior for method in declared) else "aggregate"
        option = option_for_setting(name, declared, f"{commands} explain")
        if name == "tie_label":
            option = Option(name, str, f"{option.commands} rank", f"{option.help}; rank: a verdict that means a tie")
        options.append(option)
    return options


def _kind_options() -> list[Option]:
    return [
        option_for_setting(name, declared, f"{_FITTERS} explain {_ALSO_FOR.get(name, '')}")
        for name, declared in settings_of(KINDS.values()).items()
    ]


METHOD_SETTINGS = [option.name for option in method_options()]

GROUPS: dict[str, list[Option]] = {
    "common options": [
        Option("input", str, _TABLE_READERS, "a file, folder, glob or catalog table"),
        Option("output", str, f"{_FOLDER_WRITERS} demo", "the folder for the results", "DIR"),
        Option("output_file", str, "aggregate", "the labels as one .csv file, or all tables as one .xlsx", "FILE"),
        Option("overwrite", bool, _FOLDER_WRITERS, "replace earlier output, once the new is whole"),
        Option("store", str, f"{_PUBLISHERS} history cleanup changes explain", "the folder of the label store", "DIR"),
        Option("batch_id", str, f"update rollback {_UPKEEP}", "names the batch; a retry must repeat it", "ID"),
        Option("task", str, "explain", "the task to explain", "ID"),
        Option("question", str, "explain", "in a store with questions, the one to explain"),
        Option("workers", list, "exclude erase", "the workers"),
        Option("undo", bool, "exclude", "count their votes again"),
        Option("since", str, "changes", "a batch id (default: that of the batch before the last)", "ID"),
        Option("keep", int, "cleanup", "how many of the latest batches stay readable (default 7)"),
        Option("checkpoint", str, "stream", "the stream's checkpoint folder", "DIR"),
        Option("kind", str, f"{_FITTERS} explain evaluate rates", f"of answer: {', '.join(KINDS)} (default single)"),
        Option(
            "method",
            str,
            f"{_FITTERS} rates explain",
            f"auto, or for single classes: {', '.join(METHODS)} (default {DEFAULT}; for rates, auto). Other kinds have "
            "their own default, and majority, mean or median",
        ),
        Option("gold", str, f"{_TAKE_GOLD} rank", "known labels of a random sample: task and label", "FILE"),
        Option("truth", str, "aggregate audit evaluate", "true labels to score against: task and label", "FILE"),
        Option("methods", list, "evaluate", "the methods to compare (default: all but bayes and ebcc)"),
        Option(
            "level", str, "agreement", "nominal (default), ordinal, interval, sets, jaccard, spans, boxes, text or path"
        ),
        Option("by", str, "rates", "a per-task column to split by, such as the system", "COL"),
        Option("pair_col", str, "rates", "the prompts that the groups share, to pair their differences", "COL"),
    ],
    "columns": [
        Option("task_col", str, _TABLE_READERS, "the tasks, or several columns as A,B (default task)", "COL"),
        Option("worker_col", str, _TABLE_READERS, "the workers (default worker)", "COL"),
        Option("label_col", str, _READERS, "the answers (default label)", "COL"),
        Option("left_col", str, "rank", "the left items (default left)", "COL"),
        Option("right_col", str, "rank", "the right items (default right)", "COL"),
        Option("time_col", str, _READERS, "the times, by which a worker's latest vote counts", "COL"),
        Option("question_col", str, f"{_FITTERS} evaluate agreement rates", "the questions, each fitted alone", "COL"),
        Option("label_cols", list, f"{_FITTERS} agreement rates", "a column of answers for each question"),
        Option("gold_col", str, _TAKE_GOLD, "the column of --gold with the known labels", "COL"),
        Option("truth_col", str, "aggregate audit evaluate", "the column of --truth with the true labels", "COL"),
        Option("tasks", str, "aggregate update audit rates explain", "per-task columns, joined on the task", "FILE"),
    ],
    "the labelling loop": [
        Option("budget", int, "plan", "the most votes to buy"),
        Option("available", str, "plan", "who may be asked: worker, and any capacity or task", "FILE"),
        Option("confidence", float, "plan", "a task that has reached this confidence is done"),
        Option("min_gain", float, "plan", "the least that a vote must gain (default 0.001; for numbers 0)"),
        Option("top", int, "review", "how many labels to list (default 100)"),
        Option("output_file", str, "plan", "the plan as one .csv or .xlsx file", "FILE"),
        Option("output_file", str, "review", "a .xlsx workbook, a .csv file, or Label Studio's .json", "FILE"),
        Option("keep", list, "aggregate", "columns of --tasks or INPUT to carry along, such as the item's text"),
        Option("features", list, "aggregate explain", "numeric columns, as A,B or FIRST..LAST, or one of vectors"),
        Option(
            "corrections", str, "aggregate explain update", "an expert's answers, such as a filled-in review", "FILE"
        ),
        Option("shares", list, "replay", "the shares of all votes at which to score (default 0.1 to 1)"),
        Option("strategies", list, "replay", "some of even, planned and routed (default: all)"),
        Option("round_share", float, "replay", "a round's votes, as a share of those so far (default 0.05)"),
        Option("max_votes", int, "replay", "a larger table is sampled by task (default 100,000)"),
    ],
    "reading": [
        Option(
            "format",
            str,
            _TABLE_READERS,
            "by default it follows from the file. Files: csv, tsv, json, jsonl, parquet, orc, delta, xlsx, table. "
            "Layouts: wide, survey, counts, lists. Exports: mturk, toloka, appen, label-studio, sagemaker, zooniverse, "
            "prodigy, doccano, coco, cvat, bio",
        ),
        Option("worker_from_file", bool, _READERS, "each file is one worker's, and named after them"),
        Option("worker_cols", list, _READERS, "wide: the workers' columns"),
        Option("answer_cols", list, _READERS, "survey: the questions' columns, as A,B or FIRST..LAST"),
        Option("class_cols", list, _READERS, "counts: the classes' columns, as A,B or FIRST..LAST"),
        Option("list_separator", str, _READERS, "lists: what stands between the answers in a cell"),
        Option("workflow", str, _READERS, "zooniverse: a workflow's id, or id:version"),
        Option("sheet", str, _TABLE_READERS, "the sheet of a workbook"),
        Option("encoding", str, _TABLE_READERS, "of a CSV file, if not UTF-8, UTF-16 or Windows-1252"),
        Option("separator", str, _TABLE_READERS, "of a CSV file, if not a comma, semicolon, tab or bar"),
        Option("exact_labels", bool, _READERS, "keep Cat and cat, or 1 and 1.0, apart in text files"),
        Option("day_first", bool, _READERS, "01/02/2026 is the first of February"),
        Option("where", str, _READERS, "read only the rows that meet this condition in Spark SQL", "SQL"),
        Option("query", str, "aggregate update rates explain rank agreement", "in place of INPUT", "SQL"),
        Option("param", dict, _READERS, "the value of a :NAME in --where or --query; it stays text; can be repeated"),
    ],
    "which votes count": [
        Option("abstain", list, f"{_FITTERS} evaluate rates explain rank agreement", "answers that are no votes"),
        Option("exclude", list, "aggregate explain evaluate rates rank agreement", "workers whose votes do not count"),
        Option("min_votes", int, f"{_FITTERS} evaluate rates explain agreement", "that a task needs (default 1)"),
        Option(
            "repeats",
            str,
            "aggregate evaluate rates explain rank agreement",
            "of a worker's answers on one task: latest (default), first, or all (the default of rank)",
        ),
    ],
    "other kinds of answer": _kind_options(),
    "output": [
        Option(
            "output_format",
            str,
            "aggregate update audit rank agreement changes",
            "parquet (default), csv, jsonl, orc, delta or, for --output-table, iceberg",
        ),
        Option("output_table", str, "aggregate", "write the tables PREFIX_labels, PREFIX_workers, ...", "PREFIX"),
        Option("export_file", str, "aggregate", "the labels as one JSON file for another tool", "FILE"),
        Option("export_format", str, "aggregate", "label-studio (default), as predictions; or coco, for boxes"),
        Option("from_name", str, "aggregate", "label-studio: the project's control, if not that of INPUT", "NAME"),
        Option("to_name", str, "aggregate", "label-studio: the text, image or recording that it is for", "NAME"),
        Option("report", bool, "aggregate update audit rank agreement rates", "write report.html (default)"),
        Option("review", int, "aggregate", "also write the N tasks most worth another vote"),
        Option("budget", int, "aggregate", "also write how N more votes are best spent"),
        Option("accuracy", float, "aggregate", "with gold, find the confidence from which labels reach this accuracy"),
        Option("weights", str, "agreement", "of the weighted kappa and AC2: quadratic (default) or linear"),
        Option("pair_workers", int, "agreement", "how many of the busiest workers are compared in pairs (default 200)"),
    ],
    "fairness": [
        Option("group_col", str, f"{_FITTERS} audit explain", "each task's group", "COL"),
        Option("group_cols", list, f"{_FITTERS} audit", "several columns of groups to cross"),
        Option("positive", str, f"{_FITTERS} audit", "the class whose rate is compared", "CLASS"),
        Option("epsilon", float, f"{_FITTERS} audit", "the largest gap between the groups' rates"),
        Option("criterion", str, _FITTERS, "the rates: parity (default), opportunity, odds or all-classes"),
        Option("votes", str, "audit", "the votes behind the labels, for each worker's own gap", "FILE"),
        Option("score_col", str, "audit", "P(positive), if there is no column of probabilities", "COL"),
        Option("epsilons", list, "audit", "the limits of the trade-off curve"),
    ],
    "the label store": [
        Option("follow", bool, _STORE_WRITERS, "read what changed in a Delta or Iceberg table (default if new)"),
        Option("resync", bool, "update", "read the whole followed table, and make the store's votes equal to it"),
        Option("overlap", str, "update", "read only the rows from this long before the newest stored time on"),
        Option("deleted_col", str, _STORE_WRITERS, "a flag or time that marks rows as deleted", "COL"),
        Option("keep_votes", bool, _STORE_WRITERS, "keep votes, so that late ones can join them (default)"),
        Option("half_life", float, _STORE_WRITERS, "the number of batches after which a vote counts half"),
        Option("every", str, "stream", "keep running at this interval, such as '5 minutes'"),
        Option("files_per_batch", int, "stream", "the most files in one batch (default 100)"),
    ],
    "publishing": [
        Option("publish", str, _PUBLISHERS, "a Delta or Iceberg table or path, to keep equal to the labels", "TABLE"),
        Option("publish_format", str, _PUBLISHERS, "delta or iceberg, for a new table (default: the catalog's)"),
        Option("publish_details", bool, _PUBLISHERS, "also keep tables of workers, batches and changes"),
        Option("deletion_vectors", bool, _PUBLISHERS, "in a Delta table (default); older readers refuse them"),
    ],
    "gates (a breach ends the run with status 3, and publishes nothing)": [
        Option("max_rejected_share", float, _FITTERS, "the largest share of rows that may be rejected"),
        Option("min_agreement", float, _FITTERS, "the lowest Krippendorff's alpha"),
        Option("max_gap", float, _FITTERS, "the largest gap between groups"),
    ],
    "fitting": [
        Option("prior", str, "aggregate explain", "a saved model to continue from", "DIR"),
        Option("prior_col", str, "aggregate", "bayes: a classifier's probability of --positive", "COL"),
        Option("calibrate", bool, "aggregate explain", "temper confidence, and calibrate it on any gold (default)"),
        Option("seed", int, f"{_READERS} demo", "orders tasks and settles ties (default 0)"),
        Option("shards", int, f"{_FITTERS} evaluate rates explain agreement", "(default: one for 1,000,000 rows)"),
        *method_options(),
    ],
    "running": [
        Option("engine", str, _ALL, "auto (default), memory or spark; auto takes memory for small local files"),
        Option(
            "scratch", str, f"{_READERS} {_UPKEEP} cleanup", "for intermediate files, if Spark may not cache", "DIR"
        ),
        Option("verbose", bool, _ALL, "show Spark's own log, and tracebacks"),
    ],
}
# `plan` and `review` begin with a run of `aggregate`, so they take its options, but for those about its output.
_ONLY_FOR_AGGREGATE = {
    *("output", "output_file", "output_table", "output_format", "report", "review", "budget", "accuracy", "truth"),
    *("truth_col", "epsilon", "criterion", "max_gap", "min_agreement", "max_rejected_share"),
    *("export_file", "export_format", "from_name", "to_name"),
}
_ALSO_FOR_PLAN = {"output", "output_format", "store"}
# Besides these, `replay` takes the options that say how to read the votes.
_ALSO_FOR_REPLAY = {
    *("input", "output", "output_format", "overwrite", "report", "kind", "method", "truth", "truth_col", "task_col"),
    *("worker_col", "label_col", "time_col", "abstain", "exclude", "order", "label_separator", "decimal", "seed"),
    *(option.name for option in GROUPS["reading"]),
}


def _with_loop_commands(option: Option) -> Option:
    commands = option.commands.split()
    if option.is_for("aggregate") and option.name not in _ONLY_FOR_AGGREGATE:
        commands += ["plan", "review"]
    if option.name in _ALSO_FOR_PLAN:
        commands.append("plan")
    if option.name in _ALSO_FOR_REPLAY:
        commands.append("replay")
    return replace(option, commands=" ".join(dict.fromkeys(commands)))


GROUPS = {title: [_with_loop_commands(option) for option in options] for title, options in GROUPS.items()}
OPTIONS = [option for options in GROUPS.values() for option in options]


def options_of(command: str) -> dict[str, Option]:
    return {option.name: option for option in OPTIONS if option.is_for(command)}
