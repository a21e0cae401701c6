"""Every command, once: what it is for, where its code is, and examples for its help."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Command:
    summary: str
    # In this package. It has a function `run_NAME`.
    module: str
    # The options that it cannot do without.
    required: tuple[str, ...] = ()
    # The options that, if given, make INPUT unnecessary.
    instead_of_input: tuple[str, ...] = ()
    # What follows the command's name.
    examples: tuple[str, ...]


JOBS: dict[str, dict[str, Command]] = {
    "Get labels": {
        "aggregate": Command(
            summary="Turn a table of votes into labels and worker scores.",
            module="aggregate_command",
            required=("input",),
            examples=(
                "votes.csv -o out",
                "votes.csv --task-col item --label-col answer --output-file labels.xlsx",
                "judges.jsonl --method auto --gold gold.csv --abstain refused -o out",
                "ratings.csv --kind ordinal --order poor,fair,good -o out",
            ),
        ),
        "explain": Command(
            summary="Show the votes on one task, and what each weighed.",
            module="explain_command",
            required=("input", "task"),
            instead_of_input=("store",),
            examples=("votes.csv --task 1234", "--store labels-store --task 1234"),
        ),
        "demo": Command(
            summary="Aggregate simulated votes, and show what weighing and planning them gains.",
            module="demo_command",
            examples=("-o demo-output",),
        ),
    },
    "Get better labels for less": {
        "plan": Command(
            summary="Say which tasks to ask about next, and of whom.",
            module="loop_commands",
            required=("input", "budget"),
            instead_of_input=("store",),
            examples=(
                "votes.csv --budget 500 --output-file next.csv",
                "votes.csv --budget 500 --tasks items.csv --keep text --available workers.csv -o next",
                "--store labels-store --budget 500 --confidence 0.9 -o next",
            ),
        ),
        "review": Command(
            summary="Write the likeliest mistakes as a file for an expert to correct.",
            module="loop_commands",
            required=("input",),
            examples=(
                "votes.csv --tasks items.csv --keep text --output-file review.xlsx",
                "data.csv --worker-from-file --features f0..f63 --top 20",
            ),
        ),
        "replay": Command(
            summary="Show what past votes would have given, had fewer been bought: evenly, or by a plan.",
            module="loop_commands",
            required=("input",),
            examples=("votes.csv --truth truth.csv -o replay",),
        ),
    },
    "Measure": {
        "evaluate": Command(
            summary="Score labels against --truth, or compare methods on votes with --gold.",
            module="evaluate_command",
            required=("input",),
            examples=("out --truth truth.csv", "votes.csv --gold gold.csv"),
        ),
        "agreement": Command(
            summary="Measure how well workers agree: overall, by class, by worker and by pair.",
            module="agreement_command",
            required=("input",),
            examples=("votes.csv", "ratings.csv --level ordinal --order 1,2,3,4,5 -o out"),
        ),
        "audit": Command(
            summary="Measure the gap between groups in a table of labels.",
            module="audit_command",
            required=("input", "group_col", "positive"),
            examples=("out --group-col region --positive approve -o audit",),
        ),
    },
    "Compare systems": {
        "rates": Command(
            summary="Estimate a true pass rate or mean score, with an interval, from votes and random gold.",
            module="rates_command",
            required=("input",),
            examples=(
                "votes.csv --gold gold.csv",
                "votes.csv --gold gold.csv --task-col prompt,system --by system --pair-col prompt",
            ),
        ),
        "rank": Command(
            summary="Score items from pairwise comparisons.",
            module="rank_command",
            required=("input",),
            examples=("battles.csv", "battles.csv --task-col prompt --gold gold.csv -o out"),
        ),
    },
    "Label every night": {
        "update": Command(
            summary="Add one batch of votes to a label store.",
            module="store_commands",
            required=("input", "store", "batch_id"),
            instead_of_input=("gold", "corrections"),
            examples=(
                "votes-2026-01-05.csv --store labels-store --batch-id 2026-01-05",
                "raw.votes --store /data/store --batch-id 2026-01-05 --publish gold.labels",
            ),
        ),
        "stream": Command(
            summary="Add new files or rows to a label store as they arrive.",
            module="store_commands",
            required=("input", "store", "checkpoint"),
            examples=("incoming/ --store /data/store --checkpoint /data/checkpoint --every '5 minutes'",),
        ),
        "history": Command(
            summary="List the batches of a label store.",
            module="upkeep_commands",
            required=("store",),
            examples=("--store labels-store",),
        ),
        "changes": Command(
            summary="List the labels of a store that have changed since a batch.",
            module="upkeep_commands",
            required=("store",),
            examples=("--store labels-store --since 2026-01-05",),
        ),
    },
    "Look after a label store": {
        "retract": Command(
            summary="Take back some votes, or all votes on some tasks.",
            module="upkeep_commands",
            required=("input", "store", "batch_id"),
            examples=("withdrawn.csv --store labels-store --batch-id withdrawn-1",),
        ),
        "exclude": Command(
            summary="Stop counting some workers' votes, or with --undo count them again.",
            module="upkeep_commands",
            required=("store", "batch_id", "workers"),
            examples=("--store labels-store --batch-id exclude-1 --workers w3,w17",),
        ),
        "erase": Command(
            summary="Remove some workers' ids and votes for good.",
            module="upkeep_commands",
            required=("store", "batch_id", "workers"),
            examples=("--store labels-store --batch-id erase-1 --workers w3",),
        ),
        "refresh": Command(
            summary="Decide all tasks again, by what is now known about the workers.",
            module="upkeep_commands",
            required=("store", "batch_id"),
            examples=("--store labels-store --batch-id refresh-2026-01",),
        ),
        "rollback": Command(
            summary="Return to the state after a batch.",
            module="upkeep_commands",
            required=("store", "batch_id"),
            examples=("--store labels-store --batch-id 2026-01-05",),
        ),
        "cleanup": Command(
            summary="Compact the files, and remove abandoned attempts.",
            module="upkeep_commands",
            required=("store",),
            examples=("--store labels-store --keep 7",),
        ),
    },
}
COMMANDS = {name: command for commands in JOBS.values() for name, command in commands.items()}
