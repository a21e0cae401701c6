"""Accuracy with features at two votes a task, beside cleanlab's CROWDLAB on the same votes: docs/budget.md."""

import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import spark_lax as sl
from benchmarks.datasets import accuracy_sets, parser_for, print_markdown

# As cleanlab's tutorial does it: cross-validated probabilities of a classifier that was trained on majority labels.
CROWDLAB = """
import sys
import warnings
from pathlib import Path

import pandas as pd
from cleanlab.multiannotator import get_label_quality_multiannotator, get_majority_vote_label
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import scale

warnings.simplefilter("ignore")
folder = Path(sys.argv[1])
votes = pd.read_csv(folder / "votes.csv", dtype=str)
votes["code"], classes = pd.factorize(votes["label"])
wide = votes.pivot(index="task", columns="worker", values="code")
features = scale(pd.read_csv(folder / "tasks.csv", dtype={"task": str}).set_index("task").loc[wide.index])
majority = get_majority_vote_label(wide)
tried = [
    cross_val_predict(LogisticRegression(C=c, max_iter=500), features, majority, cv=5, method="predict_proba")
    for c in (0.001, 0.01, 0.1, 1)
]
chances = min(tried, key=lambda chances: log_loss(majority, chances))
consensus = get_label_quality_multiannotator(wide, chances, verbose=False)["label_quality"]["consensus_label"]
pd.DataFrame({"task": wide.index, "label": classes[consensus.to_numpy(int)]}).to_csv(folder / "labels.csv", index=False)
"""


def crowdlab(python, votes, tasks):
    with tempfile.TemporaryDirectory() as folder:
        votes.to_csv(Path(folder, "votes.csv"), index=False)
        tasks.to_csv(Path(folder, "tasks.csv"), index=False)
        subprocess.run([python, "-c", CROWDLAB, folder], check=True)
        return pd.read_csv(Path(folder, "labels.csv"), dtype=str)


def measure(dataset, tasks, seed, python):
    shuffled = dataset.votes.drop_duplicates(["task", "worker"]).sample(frac=1, random_state=seed)
    votes = shuffled.groupby("task").head(2)
    names = list(tasks.columns.drop("task"))
    noise = tasks.copy()
    noise[names] = np.random.default_rng(seed).normal(size=(len(tasks), len(names)))
    labels = {
        "votes alone": sl.aggregate(votes).labels,
        "features": sl.aggregate(votes, tasks=tasks, features=names).labels,
        "random features": sl.aggregate(votes, tasks=noise, features=names).labels,
        "CROWDLAB": crowdlab(python, votes, tasks),
    }
    row = {name: dataset.accuracy(table.set_index("task")["label"]) for name, table in labels.items()}

    one_label = shuffled.groupby("task").head(1)[["task", "label"]]
    wrong = one_label["task"][one_label["label"] != one_label["task"].map(dataset.truth)]
    doubtful = sl.aggregate(one_label, tasks=tasks, features=names).doubtful(50)
    row["one label: wrong"] = len(wrong) / len(one_label)
    row["among the 50 most doubtful"] = doubtful["task"].isin(wrong).mean()
    return row


def main():
    parser = parser_for(__doc__, seeds=5)
    parser.add_argument("--cleanlab-python", default=sys.executable, help="an interpreter that has cleanlab")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", sl.SparkLaxWarning)
    rows = {}
    for dataset in accuracy_sets(arguments.data, "features"):
        tasks = pd.read_csv(arguments.data / "features" / dataset.name / "tasks.csv", dtype={"task": str})
        runs = [measure(dataset, tasks, seed, arguments.cleanlab_python) for seed in range(arguments.seeds)]
        rows[dataset.name] = pd.DataFrame(runs).mean()
    print_markdown(pd.DataFrame(rows).T.rename_axis("set"), digits=3)


if __name__ == "__main__":
    main()
