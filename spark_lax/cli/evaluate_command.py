"""spark-lax evaluate"""

from collections.abc import Mapping
from typing import Any

from spark_lax.api.comparison import compare_methods
from spark_lax.api.evaluation import evaluate
from spark_lax.api.saving import Contents
from spark_lax.api.summaries import Scores
from spark_lax.cli import inputs
from spark_lax.cli.arguments import Arguments
from spark_lax.cli.destination import destination_of
from spark_lax.cli.printing import figure, print_table, print_warnings
from spark_lax.engines.base import Engine
from spark_lax.errors import InputError
from spark_lax.io.side_tables import SideTables
from spark_lax.kinds.registry import PAIRWISE, SINGLE
from spark_lax.wording import counted

_SHOWN_CLASSES = 50
_COLUMN_OPTIONS = ("task_col", "worker_col", "label_col", "time_col")


def run_evaluate(engine: Engine, arguments: Arguments) -> None:
    if ("truth" in arguments) == ("gold" in arguments):
        raise InputError("evaluate needs one of --truth, to score labels, and --gold, to compare methods on votes.")
    destination = destination_of(engine, arguments)
    summary = _score(engine, arguments) if "truth" in arguments else _compare_methods(engine, arguments)
    destination.write(Contents(tables={}, summary={**summary, "engine": engine.name}))


def _score(engine: Engine, arguments: Arguments) -> Scores:
    """If the input is the output folder of a run, that run's settings are the defaults."""
    run = inputs.run_settings(engine, arguments)
    defaults = {name: run[name] for name in ("kind", "question_col", "order") if run.get(name) not in (None, SINGLE)}
    if run.get("kind") == "path":
        defaults["label_separator"] = run["label_separator"]
    arguments = Arguments(defaults | arguments)
    if arguments.get("kind") == PAIRWISE:
        is_folder_of_run = run.get("kind") == PAIRWISE
        items = (engine.locate_source(arguments["input"]) / "items").uri if is_folder_of_run else arguments["input"]
        return _score_ranking(engine, items, arguments["truth"])

    labels, task, label = inputs.labels_of(engine, arguments, uses_format=True)
    truth = inputs.known_labels(arguments, "truth", labels, label)
    assert truth is not None
    keywords = arguments.keywords_of(evaluate, but=_COLUMN_OPTIONS)
    scores = evaluate(labels, truth, task_col=task, label_col=str(label), **keywords)
    if "classes" in scores and "accuracy_low" in scores:
        _print_class_scores(scores)
    else:
        _print_other_scores(scores)
    if scores["truths_without_label"]:
        print(f"  Not scored: {counted(scores['truths_without_label'], 'truth')} with no label.")
    if scores["gold_left_out"]:
        print(f"  Not scored: {counted(scores['gold_left_out'], 'task')} that the run was given as gold.")
    print_warnings(scores.get("warnings", []))
    return scores


def _score_ranking(engine: Engine, items_path: str, truth_path: str) -> Scores:
    items, _ = SideTables(engine).read(items_path, ["item", "score"])
    truth, _ = SideTables(engine).read(truth_path, ["item", "score"])
    scores = evaluate(items, truth, kind="pairwise")
    print(f"Spearman's correlation: {figure(scores['spearman'])} on {counted(scores['items'], 'item')}")
    return scores


def _print_class_scores(scores: Scores) -> None:
    print(
        f"Accuracy: {figure(scores['accuracy'])} on {counted(scores['tasks'], 'task')} (95% interval "
        f"{figure(scores['accuracy_low'])} to {figure(scores['accuracy_high'])}); macro F1 {figure(scores['macro_f1'])}"
    )
    classes = scores["classes"]
    commonest = sorted(classes, key=lambda name: -classes[name]["truths"])[:_SHOWN_CLASSES]
    rows = []
    for name in sorted(commonest):
        of_class = classes[name]
        measures = (of_class["precision"], of_class["recall"], of_class["f1"])
        rows.append([name, f"{of_class['truths']:,}", *map(figure, measures)])
    print_table(["class", "truths", "precision", "recall", "F1"], rows)


def _print_other_scores(scores: Mapping[str, Any]) -> None:
    """A row for each question, and one for all."""
    measures = [name for name, value in scores.items() if isinstance(value, float)]
    by_question = scores.get("questions", {}) | {"all": scores}
    rows = [
        [question, f"{row['tasks']:,}", *(figure(row.get(name)) for name in measures)]
        for question, row in by_question.items()
    ]
    print_table(["", "tasks", *measures], rows)


def _compare_methods(engine: Engine, arguments: Arguments) -> dict[str, Any]:
    if arguments.get("kind", SINGLE) != SINGLE:
        raise InputError("Methods are compared on gold only for single classes. Score a run's labels with --truth.")
    votes = inputs.votes_of(engine, arguments)
    gold = inputs.known_labels(arguments, "gold", votes, "label")
    assert gold is not None
    compared = compare_methods(votes, gold, **arguments.keywords_of(compare_methods, but=_COLUMN_OPTIONS))
    print(f"On {counted(compared[0]['gold_tasks'], 'gold task')}, each held out from the fit that it judges:")
    rows = [
        [
            row["method"],
            _with_interval(row["accuracy"], row["accuracy_low"], row["accuracy_high"]),
            _with_interval(row["behind_best"], row["behind_low"], row["behind_high"]),
        ]
        for row in compared
    ]
    print_table(["method", "accuracy (95% interval)", "behind the best"], rows)
    return {"methods": compared}


def _with_interval(value: float, low: float, high: float) -> str:
    return f"{figure(value, 3)} ({figure(low, 3)} to {figure(high, 3)})"
