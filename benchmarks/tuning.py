"""Would other settings of la-confusion do better on a set that they were not chosen on?"""

from itertools import product

import numpy as np

from benchmarks.datasets import accuracy_sets, labels_of, parser_for, shards_of
from spark_lax.methods.classes.la_confusion import LaConfusion

GRID = [
    LaConfusion(confusion_strength=rows, accuracy_strength=accuracy, max_iterations=passes)
    for rows, accuracy, passes in product((3.0, 10.0, 30.0), (1.0, 4.0, 12.0), (2, 3, 4, 6))
]


def main():
    scores = []
    for dataset in accuracy_sets(parser_for(__doc__).parse_args().data):
        shards = shards_of(dataset.votes)
        scores.append([dataset.accuracy(labels_of(method, shards)) for method in GRID])
    scores = np.array(scores)
    held_out = [row[np.delete(scores, at, axis=0).mean(axis=0).argmax()] for at, row in enumerate(scores)]
    print(f"defaults {scores[:, GRID.index(LaConfusion())].mean():.4f}")
    print(f"best of {len(GRID)} settings, chosen afterwards {scores.mean(axis=0).max():.4f}")
    print(f"best settings on the other sets, leave-one-set-out {np.mean(held_out):.4f}")


if __name__ == "__main__":
    main()
