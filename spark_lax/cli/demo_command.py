"""spark-lax demo"""

from spark_lax.api.aggregation import aggregate
from spark_lax.api.evaluation import evaluate
from spark_lax.api.replaying import replay
from spark_lax.api.simulation import simulate
from spark_lax.cli.arguments import Arguments
from spark_lax.cli.printing import figure, print_table
from spark_lax.engines.base import Engine


def run_demo(engine: Engine, arguments: Arguments) -> None:
    crowd = simulate(engine, tasks=20_000, workers=200, classes=3, **arguments.pick("seed"))
    accuracy = {}
    page = None
    for method in ("majority", "la-onepass", "la-twopass", "la-confusion"):
        with aggregate(crowd.votes, method=method) as result:
            accuracy[method] = evaluate(result.labels, crowd.truth)["accuracy"]
            if method == "la-twopass" and "output" in arguments:
                page = engine.locate(arguments["output"]) / "demo-report.html"
                page.write_text(result.report().titled(source="simulated votes").html)
    print(
        "Simulated {votes_counted:,} votes on {tasks:,} tasks by {workers:,} workers of uneven skill.".format(
            **result.summary
        )
    )
    rows = [[method, figure(value), f"{value - accuracy['majority']:+.4f}"] for method, value in accuracy.items()]
    print_table(["method", "accuracy", "gain over majority"], rows)
    _show_saving(arguments)
    if page:
        print(f"The report of la-twopass is {page}")


def _show_saving(arguments: Arguments) -> None:
    """On a smaller crowd of the same kind, in memory, as a replay aggregates its votes many times."""
    crowd = simulate(tasks=2_000, workers=50, classes=3, **arguments.pick("seed"))
    replayed = replay(crowd.votes, crowd.truth, shares=[0.5], round_share=0.1, **arguments.pick("seed"))
    summary = replayed.summary
    half = replayed.table.iloc[-1]
    print(f"What half of the votes would buy, on {summary['tasks']:,} such tasks:")
    rows = [
        ["all, by majority", f"{summary['votes']:,}", figure(summary["majority_of_all_votes"])],
        ["half, spread evenly", f"{half['votes']:,.0f}", figure(half["even"])],
        ["half, on the tasks of a plan", f"{half['votes']:,.0f}", figure(half["planned"])],
        ["half, from its workers too", f"{half['votes']:,.0f}", figure(half["routed"])],
    ]
    print_table(["buying", "votes", "accuracy"], rows)
