"""The paper's online experiment: each set arrives in ten random chunks, of tasks or of votes."""

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.datasets import accuracy_sets, labels_of, parser_for, print_markdown, shards_of
from benchmarks.online_baselines import icrh, sbic
from spark_lax.core.counts import tally
from spark_lax.core.passes import PassesInMemory
from spark_lax.methods.classes.la_onepass import LaOnePass
from spark_lax.methods.classes.la_twopass import LaTwoPass

CHUNKS = 10


def replay(batches, seed=0):
    """What a la-twopass LabelStore does, on the array core; a test holds the two equal.

    Each batch has the columns task, worker and label, and repeats no vote.
    """
    votes, counted, labels, classes = batches[0][:0], {}, {}, set()
    for batch in filter(len, batches):
        votes = pd.concat([votes, batch])
        touched = votes["task"].isin(batch["task"])
        kept = votes[~touched]
        agrees = (kept["label"] == kept["task"].map(counted)).groupby(kept["worker"]).agg(["size", "sum"])
        prior = tally(pa.array(agrees.index, pa.string()), list(agrees.to_numpy(float).T)) if len(kept) else None
        classes |= set(batch["label"])
        shards = [
            shard.with_vocabulary(shard.vocabulary.including(classes)) for shard in shards_of(votes[touched], seed)
        ]
        fit = LaTwoPass().fit(PassesInMemory(shards), prior)
        counted |= labels_of(LaOnePass(), shards, fit).to_dict()
        labels |= labels_of(LaTwoPass(), shards, fit).to_dict()
    return pd.Series(labels)


def main():
    options = parser_for(__doc__, seeds=5).parse_args()
    runs = []
    for dataset in accuracy_sets(options.data):
        votes, is_binary = dataset.votes.drop_duplicates(["task", "worker"]), dataset.votes["label"].nunique() == 2
        task, names = pd.factorize(votes["task"])
        for seed in range(options.seeds):
            random = np.random.default_rng(seed)
            dealt = random.permutation(len(names))[task], random.permutation(len(votes))
            tasks, scattered = ([votes[order % CHUNKS == chunk] for chunk in range(CHUNKS)] for order in dealt)
            labels = {"la-twopass": replay(tasks, seed), "la-twopass, votes spread": replay(scattered, seed)}
            labels |= {"iCRH": icrh(tasks)} | ({"SBIC": sbic(tasks)} if is_binary else {})
            runs.append({name: dataset.accuracy(each) for name, each in labels.items()})
    found = pd.DataFrame(runs)
    means = {"all sets": found.mean(skipna=False), "two classes": found.dropna().mean()}
    print_markdown(pd.DataFrame(means).T.rename_axis("final mean accuracy"))


if __name__ == "__main__":
    main()
