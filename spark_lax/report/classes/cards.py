"""The sections on labels, classes, the panel and the workers."""

from functools import partial

from spark_lax.report.cells import Flagged, cell, percent, percent_with_interval
from spark_lax.report.classes import plots
from spark_lax.report.classes.confusion_facts import ConfusionFacts
from spark_lax.report.classes.facts import Facts
from spark_lax.report.classes.worker_facts import FLAG_WORDS, WorkerFacts
from spark_lax.report.html import Card
from spark_lax.report.tables import SHOWN_ROWS, Rows


def label_cards(facts: Facts) -> list[Card]:
    labels = facts.labels
    if not labels.tasks:
        return [_rows_card(facts)]
    is_changed_later = facts.fairness and facts.fairness["flips"]
    balance = "Tasks by their label, before fairness." if is_changed_later else "Tasks by their label."
    confidence = f"Orange tasks could use another look. Tied tasks: {labels.tied:,}."
    overruled = "None: every label that gold did not set has the most votes."
    if labels.overruled:
        overruled = f"The surest of {labels.overruled:,}. Workers with a better record outweighed a larger number."
    return [
        Card("Class balance", balance, partial(plots.class_balance, labels)),
        Card("Confidence", confidence, partial(plots.confidence, labels)),
        _tasks_card("Least certain tasks", "Start a review here.", labels.least_certain),
        _tasks_card("Labels that differ from the majority", overruled, labels.surest_overruled),
        _rows_card(facts),
    ]


def class_cards(facts: Facts) -> list[Card]:
    confusion = facts.confusion
    if not confusion.classes:
        return []
    caption = "What workers answered on the tasks of each label."
    class_count = len(facts.summary["votes_by_class"])
    if class_count > len(confusion.classes):
        caption += f" The {len(confusion.classes)} most confused of {class_count:,} classes."
    return [
        Card("Confusion between classes", caption, partial(plots.confusion, confusion)),
        confused_pairs_card(confusion),
    ]


def confused_pairs_card(confusion: ConfusionFacts) -> Card:
    pairs = [[pair["label"], pair["answer"], percent(pair["share"]), pair["votes"]] for pair in confusion.pairs]
    caption = "The share of a label's votes that went to another class." if pairs else "No vote is against its label."
    header = ["label", "taken for", "share", "votes"]
    return Card("Most confused classes", caption, header=header, rows=pairs, texts=2, wide=False)


def panel_cards(facts: Facts) -> list[Card]:
    if not facts.judges or not facts.panel:
        return []
    basis = "by the gold" if facts.panel.by_gold else "by the majority"
    rows = [
        [
            Flagged(judge["worker"], [judge["adds_little"]] if judge["adds_little"] else []),
            percent_with_interval(judge, "accuracy"),
            percent_with_interval(judge, "gold_accuracy"),
            judge["votes"],
            judge.get("abstained", 0),
        ]
        for judge in facts.judges
    ]
    return [
        Card("Shared mistakes", f"Dark pairs err on the same tasks, {basis}.", partial(plots.panel, facts.panel)),
        Card(
            "Judges",
            "With 95% intervals. Without gold, accuracy rests on the other judges, which flatters near copies.",
            header=["judge", "accuracy", "on gold", "votes", "abstained"],
            rows=rows,
        ),
    ]


def worker_cards(facts: Facts) -> list[Card]:
    workers = facts.workers
    if not workers.worst:
        return []
    drawn = len(workers.flagged) + len(workers.unflagged)
    chart_caption = "Lines are 95% intervals."
    if drawn < facts.summary["workers"]:
        chart_caption += f" A sample of {drawn:,} workers."
    worst = [
        [
            Flagged(row["worker"], ["flagged"] if row["is_flagged"] else []),
            percent_with_interval(row, "accuracy"),
            row["votes"],
        ]
        for row in workers.worst
    ]
    worst_caption = (
        "Flagged workers first, then those whose 95% interval ends lowest. Accuracy is measured against the other "
        "votes on their tasks, and against gold."
    )
    return [
        Card("Worst workers", worst_caption, header=["worker", "accuracy", "votes"], rows=worst),
        Card("Accuracy against volume", chart_caption, partial(plots.workers, workers, "accuracy")),
        *_flag_cards(workers),
    ]


def _flag_cards(workers: WorkerFacts) -> list[Card]:
    if not workers.flagged:
        return []
    rows = [
        [
            Flagged(row["worker"], [words for flag, words in FLAG_WORDS.items() if row[flag]]),
            percent(row["accuracy"]),
            percent(row["peer_agreement"]),
            percent(row["chance_agreement"]),
            f"{cell(row['top_answer'])[:30]} ({percent(row['top_answer_share'])})",
        ]
        for row in workers.flagged[:SHOWN_ROWS]
    ]
    caption = "Agreement is with the other voters, or with gold."
    if len(rows) < workers.flagged_workers:
        caption = f"The worst {len(rows)} of {workers.flagged_workers:,}; the workers table has them all. {caption}"
    header = ["worker", "accuracy", "agreement", "by chance", "commonest answer"]
    return [Card("Flagged workers", caption, header=header, rows=rows)]


def _rows_card(facts: Facts) -> Card:
    summary = facts.summary
    outcomes = {"counted": summary["votes_counted"]}
    if facts.trend:
        outcomes["already stored"] = summary["votes_already_stored"]
    reasons = sorted(summary["rejected_by_reason"].items(), key=lambda item: (-item[1], item[0]))
    outcomes |= {f"rejected: {reason}": rows for reason, rows in reasons[:SHOWN_ROWS]}
    return Card(
        "Rows",
        "Every row is either counted or rejected for a reason.",
        header=["outcome", "rows", "share"],
        rows=[[name, rows, percent(rows / max(summary["rows_in"], 1), 1)] for name, rows in outcomes.items()],
        wide=True,
    )


def _tasks_card(title: str, caption: str, tasks: Rows) -> Card:
    rows = [
        [
            task["task"],
            Flagged(task["label"], ["tied"] if task["tied"] else []),
            percent(task["confidence"]),
            f"{round(task['agreement'] * task['votes']):,} of {task['votes']:,}",
        ]
        for task in tasks
    ]
    return Card(title, caption, header=["task", "label", "confidence", "votes for it"], rows=rows, texts=2, wide=False)
