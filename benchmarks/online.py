"""The paper's online experiment: each set arrives in ten random chunks, of tasks or of votes."""

from collections import defaultdict

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.datasets import accuracy_sets, labels_of, parser_for, print_markdown, shards_of
from spark_lax.core.counts import tally
from spark_lax.core.passes import PassesInMemory
from spark_lax.methods.la_onepass import LaOnePass
from spark_lax.methods.la_twopass import LaTwoPass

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
        shards = [shard.within(shard.vocabulary.including(classes)) for shard in shards_of(votes[touched], seed)]
        fit = LaTwoPass().fit(PassesInMemory(shards), prior)
        counted |= labels_of(LaOnePass(), shards, fit).to_dict()
        labels |= labels_of(LaTwoPass(), shards, fit).to_dict()
    return pd.Series(labels)


def main():
    options = parser_for(__doc__, seeds=5).parse_args()
    scores = defaultdict(list)
    for dataset in accuracy_sets(options.data):
        votes = dataset.votes.drop_duplicates(["task", "worker"])
        task, names = pd.factorize(votes["task"])
        for seed in range(options.seeds):
            random = np.random.default_rng(seed)
            dealt = {"tasks": random.permutation(len(names))[task], "votes": random.permutation(len(votes))}
            for what, order in dealt.items():
                batches = [votes[order % CHUNKS == chunk] for chunk in range(CHUNKS)]
                scores[what].append(dataset.accuracy(replay(batches, seed)))
    print_markdown(pd.DataFrame(scores).mean().to_frame("final mean accuracy").rename_axis("chunks of"))


if __name__ == "__main__":
    main()
