"""spark-lax evaluate"""

from typing import Any

from spark_lax.api.comparison import compare_methods
from spark_lax.api.evaluation import evaluate
from spark_lax.cli import inputs
from spark_lax.cli.arguments import Arguments
from spark_lax.cli.printing import figure, print_table
from spark_lax.engines.base import Engine
from spark_lax.errors import InputError
from spark_lax.io.output import write_summary
from spark_lax.io.side_tables import SideTables
from spark_lax.kinds.registry import PAIRWISE, SINGLE
from spark_lax.wording import counted

_SHOWN_CLASSES = 50


def run_evaluate(engine: Engine, arguments: Arguments) -> None:
    if ("truth" in arguments) == ("gold" in arguments):
        raise InputError("evaluate needs one of --truth, to score labels, and --gold, to compare methods on votes.")
    folder = inputs.output_folder(engine, arguments)
    summary = _score(engine, arguments) if "truth" in arguments else _compare(engine, arguments)
    if folder:
        with folder.replacing() as staging:
            write_summary(staging, summary | {"engine": engine.name})


def _score(engine: Engine, arguments: Arguments) -> dict[str, Any]:
    run = inputs.run_settings(engine, arguments)
    own = {name: run[name] for name in ("kind", "question_col", "order") if run.get(name) not in (None, SINGLE)}
    arguments = Arguments(own | arguments)
    if arguments.get("kind") == PAIRWISE:
        items = engine.locate_source(arguments["input"]) / "items"
        paths = items.uri if run.get("kind") == PAIRWISE else arguments["input"], arguments["truth"]
        scores: Any = evaluate(
            *(SideTables(engine).read(path, ["item", "score"])[0] for path in paths), kind="pairwise"
        )
        print(f"Spearman's correlation: {figure(scores['spearman'])} on {counted(scores['items'], 'item')}")
        return scores
    labels, task, label = inputs.labels_of(engine, arguments, uses_format=True)
    truth = inputs.known_labels(arguments, "truth", labels, label)
    assert truth is not None
    options = arguments.pick("kind", "question_col", *inputs.KIND_OPTIONS)
    scores = evaluate(labels, truth, task_col=task, label_col=str(label), **options)
    if "accuracy_low" not in scores:
        each = scores.get("questions", {}) | {"all": scores}
        shown = [name for name, value in scores.items() if isinstance(value, float)]
        print_table(
            ["", "tasks", *shown],
            [[name, f"{row['tasks']:,}", *(figure(row[key]) for key in shown)] for name, row in each.items()],
        )
        return scores
    print(
        f"Accuracy: {figure(scores['accuracy'])} on {counted(scores['tasks'], 'task')} (95% interval "
        f"{figure(scores['accuracy_low'])} to {figure(scores['accuracy_high'])}); macro F1 {figure(scores['macro_f1'])}"
    )
    classes = sorted(scores["classes"].items(), key=lambda item: -item[1]["truths"])[:_SHOWN_CLASSES]
    rows = [
        [name, f"{each['truths']:,}", *(figure(each[key]) for key in ("precision", "recall", "f1"))]
        for name, each in sorted(classes)
    ]
    print_table(["class", "truths", "precision", "recall", "F1"], rows)
    if scores["truths_without_label"]:
        print(f"  Not scored: {counted(scores['truths_without_label'], 'truth')} with no label.")
    if scores["gold_left_out"]:
        print(f"  Not scored: {counted(scores['gold_left_out'], 'task')} that the run was given as gold.")
    return scores


def _compare(engine: Engine, arguments: Arguments) -> dict[str, Any]:
    if arguments.get("kind", SINGLE) != SINGLE:
        raise InputError("Only single classes have several methods to compare. Score a run's labels with --truth.")
    votes = inputs.votes_of(engine, arguments)
    gold = inputs.known_labels(arguments, "gold", votes, "label")
    assert gold is not None
    compared = compare_methods(votes, gold, **arguments.pick("methods", "shards", "seed", "scratch", *inputs.COUNTING))

    def with_interval(row: Any, name: str, bounds: str) -> str:
        return f"{figure(row[name], 3)} ({figure(row[f'{bounds}_low'], 3)} to {figure(row[f'{bounds}_high'], 3)})"

    print(f"On {counted(compared[0]['gold_tasks'], 'gold task')}, each held out from the fit that it judges:")
    rows = [
        [row["method"], with_interval(row, "accuracy", "accuracy"), with_interval(row, "behind_best", "behind")]
        for row in compared
    ]
    print_table(["method", "accuracy (95% interval)", "behind the best"], rows)
    return {"methods": compared}
