"""Whether the advice in a report's findings holds on the real sets. Run `python -m benchmarks.advice DATA`."""

import warnings

import numpy as np
import pandas as pd

import spark_lax as sl
from benchmarks.datasets import accuracy_sets, parser_for, print_markdown
from spark_lax.kinds.classes.workers import FLAGS
from spark_lax.report.classes.label_facts import UNSURE_BELOW

VOTES_BOUGHT = 3


def accuracy_of(dataset, votes):
    return dataset.accuracy(sl.aggregate(votes).labels.set_index("task")["label"])


def flagged_in(result):
    return result.workers["worker"][result.workers[list(FLAGS)].any(axis=1)]


def gain_from_excluding(dataset, result, workers):
    """On the tasks that still have a vote."""
    if not len(workers):
        return np.nan
    without = sl.aggregate(dataset.votes, exclude=list(workers)).labels.set_index("task")["label"]
    return dataset.accuracy(without) - dataset.accuracy(result.labels.set_index("task")["label"][without.index])


def gain_from_no_longer_asking(dataset, seed):
    """Workers are flagged on half of the tasks. The other half gets equally many votes with and without them."""
    votes = dataset.votes.drop_duplicates(["task", "worker"], keep="last").sample(frac=1, random_state=seed)
    tasks = votes["task"].drop_duplicates().sample(frac=0.5, random_state=seed)
    earlier = votes[votes["task"].isin(tasks)]
    later = votes[~votes["task"].isin(tasks)]
    flagged = flagged_in(sl.aggregate(earlier))
    if not len(flagged):
        return np.nan
    from_unflagged = later[~later["worker"].isin(flagged)].groupby("task").head(VOTES_BOUGHT)
    bought = later["task"].map(from_unflagged["task"].value_counts()).fillna(0)
    from_anybody = later[later.groupby("task").cumcount() < bought]

    def accuracy_of_later(new_votes):
        labels = sl.aggregate(pd.concat([earlier, new_votes])).labels.set_index("task")["label"]
        return dataset.accuracy(labels[~labels.index.isin(tasks)])

    return accuracy_of_later(from_unflagged) - accuracy_of_later(from_anybody)


def measure(dataset, seeds):
    result = sl.aggregate(dataset.votes)
    labels = result.labels.set_index("task")
    labels = labels[labels.index.isin(dataset.truth.index)]
    truth = dataset.truth[labels.index]
    is_wrong = labels["label"] != truth
    is_unsure = labels["confidence"] < UNSURE_BELOW
    majority = sl.aggregate(dataset.votes, method="majority").labels.set_index("task").loc[labels.index]
    differs = labels["agreement"] < majority["agreement"] - 1e-9

    checked = dataset.votes[dataset.votes["task"].isin(dataset.truth.index)]
    vote_is_right = checked["label"] == checked["task"].map(dataset.truth)
    by_flagged = checked["worker"].isin(flagged_in(result))
    shuffled = dataset.votes.sample(frac=1, random_state=0)
    by_task = shuffled.groupby("task")["worker"]
    half_of_the_votes = shuffled[by_task.cumcount() < by_task.transform("size") / 2]
    return {
        "alpha": result.summary["krippendorff_alpha"],
        "accuracy": 1 - is_wrong.mean(),
        "gain from twice the votes": 1 - is_wrong.mean() - accuracy_of(dataset, half_of_the_votes),
        "wrong if unsure": is_wrong[is_unsure].mean(),
        "wrong if sure": is_wrong[~is_unsure].mean(),
        "right if overruling": 1 - is_wrong[differs].mean(),
        "majority right there": (majority["label"] == truth)[differs].mean(),
        "flagged votes right": vote_is_right[by_flagged].mean(),
        "other votes right": vote_is_right[~by_flagged].mean(),
        "gain from excluding": gain_from_excluding(dataset, result, flagged_in(result)),
        "gain from not asking": pd.Series([gain_from_no_longer_asking(dataset, seed) for seed in range(seeds)]).mean(),
    }


def measure_panel(dataset):
    result = sl.aggregate(dataset.votes)
    redundant = [judge["worker"] for judge in result.report()._facts.judges if judge["adds_little"]]
    return {
        "judges": result.summary["workers"],
        "said to add little": len(redundant),
        "gain from dropping them": gain_from_excluding(dataset, result, redundant),
    }


def main():
    arguments = parser_for(__doc__, seeds=3).parse_args()
    warnings.simplefilter("ignore", sl.SparkLaxWarning)
    crowds = {dataset.name: measure(dataset, arguments.seeds) for dataset in accuracy_sets(arguments.data)}
    panels = {dataset.name: measure_panel(dataset) for dataset in accuracy_sets(arguments.data, "judges")}
    for rows in (crowds, panels):
        table = pd.DataFrame(rows).T.rename_axis("set")
        table.loc["mean"] = table.mean()
        print_markdown(table, digits=3)


if __name__ == "__main__":
    main()
