"""Prints Crowd-Kit's scores on the sets and the comparisons in a folder. It takes no ties, so those are left out."""

import json
import sys
from pathlib import Path

import pandas as pd


def read(path):
    return (pd.read_csv(each, dtype=str, keep_default_na=False) for each in (path, path.with_name("truth.csv")))


if __name__ == "__main__":
    from crowdkit.aggregation import BinaryRelevance, DawidSkene, NoisyBradleyTerry

    scores = {}
    for path in Path(sys.argv[1]).glob("multilabel/*/labels.csv"):
        votes, truth = (
            each.assign(label=[[*filter(None, text.split("|"))] for text in each["label"]]) for each in read(path)
        )
        found = BinaryRelevance(DawidSkene()).fit_predict(votes)
        pairs = [(set(found[task]), set(label)) for task, label in truth.to_numpy()]
        scores[path.parent.name] = 2 * sum(len(a & b) for a, b in pairs) / sum(len(a) + len(b) for a, b in pairs)
    for path in Path(sys.argv[1]).glob("pairwise/*/labels.csv"):
        votes, truth = read(path)
        found = NoisyBradleyTerry().fit_predict(votes[votes["label"] != "tie"])
        scores[path.parent.name] = found.corr(truth.set_index("item")["score"].astype(float), method="spearman")
    print(json.dumps(scores))
