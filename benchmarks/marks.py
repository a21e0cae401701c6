"""Spans, boxes and text on real crowds, beside the usual methods. Prints the tables of docs/marks.md.

The rows of Crowd-Kit are there if it is installed. All methods are scored by `evaluate`.
"""

import argparse
import json
import time
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

import spark_lax as sl
from spark_lax.core.words import word_key

HAS_CROWD_KIT = find_spec("crowdkit") is not None
DRAWS = 10
# A set whose spans are longer than this on average counts characters. It has no text, so a token is taken to be six.
_LONGEST_IN_TOKENS = 10
_CHARACTERS_A_TOKEN = 6


def read_set(folder):
    return [pd.read_csv(folder / name, dtype=str, keep_default_na=False) for name in ("labels.csv", "truth.csv")]


def token_votes(votes):
    """A BIO tag for each worker and token. Tokens end wherever a worker's span does, so no span is out of reach."""
    answers = votes["label"].map(json.loads)
    lengths = [span["end"] - span["start"] for answer in answers for span in answer]
    step = _CHARACTERS_A_TOKEN if np.mean(lengths) > _LONGEST_IN_TOKENS else 1
    tokens = []
    rows = []
    for task, of_task in votes.assign(label=answers).groupby("task"):
        edges = sorted(
            {0} | {span[edge] for answer in of_task["label"] for span in answer for edge in ("start", "end")}
        )
        cuts = [cut for start, end in pairwise(edges) for cut in range(start, end, step)] + edges[-1:]
        for worker, answer in zip(of_task["worker"], of_task["label"], strict=True):
            tags = ["O"] * (len(cuts) - 1)
            for span in answer:
                first, end = np.searchsorted(cuts, [span["start"], span["end"]])
                tags[first:end] = [f"B-{span['label']}"] + [f"I-{span['label']}"] * (end - first - 1)
            rows += [(len(tokens) + token, worker, tag) for token, tag in enumerate(tags)]
        tokens += [(task, start, end) for start, end in pairwise(cuts)]
    return pd.DataFrame(rows, columns=["task", "worker", "label"]), tokens


def spans_of_tags(tags, tokens, tasks):
    spans = {task: [] for task in tasks}
    for (task, start, end), tag in zip(tokens, tags, strict=True):
        last = spans[task][-1] if spans[task] else None
        if tag.startswith("I-") and last and last[1:] == [start, tag[2:]]:
            last[1] = end
        elif tag != "O":
            spans[task].append([start, end, tag[2:]])
    return pd.DataFrame({"task": list(spans), "label": map(json.dumps, spans.values())})


def on_tokens(aggregate_tags):
    def label(votes):
        tags, tokens = token_votes(votes)
        return spans_of_tags(aggregate_tags(tags).sort_index(), tokens, votes["task"].unique())

    return label


def ours(kind, method=None):
    return lambda votes: sl.aggregate(votes, kind=kind, method=method).labels[["task", "label"]]


def token_majority(tags):
    return sl.aggregate(tags, method="majority").labels.set_index("task")["label"]


def dawid_skene(tags):
    from crowdkit.aggregation import DawidSkene

    return DawidSkene().fit_predict(tags)


def rover(votes):
    from crowdkit.aggregation import ROVER

    def words(text):
        return [key for key in map(word_key, text.split()) if key]

    texts = ROVER(words, " ".join).fit_predict(votes.rename(columns={"label": "text"}))
    return texts.rename("label").reset_index()


def methods_of(kind):
    methods = {"default": ours(kind), "majority": ours(kind, "majority")}
    if kind == "text":
        methods["medoid"] = ours(kind, "medoid")
    if kind == "spans":
        methods["token majority"] = on_tokens(token_majority)
    if HAS_CROWD_KIT and kind == "spans":
        methods["Crowd-Kit's Dawid-Skene on tokens"] = on_tokens(dawid_skene)
    if HAS_CROWD_KIT and kind == "text":
        methods["Crowd-Kit's ROVER"] = rover
    return methods


def print_trade_off(kind, votes, truth):
    """What the one setting trades."""
    for least in (0.1, 0.5, 0.9):
        scores = sl.evaluate(sl.aggregate(votes, kind=kind, min_confidence=least), truth)
        print(f"  min_confidence {least}: precision {scores['precision']:.3f}, recall {scores['recall']:.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds spans/, boxes/ and text/, with a folder for each set")
    parser.add_argument("--draws", type=int, default=DRAWS, help="of three answers a task")
    options = parser.parse_args()
    if HAS_CROWD_KIT:
        import crowdkit.aggregation  # noqa: F401  Its import is not to be timed.
    for kind, score in {"spans": "exact_f1", "boxes": "f1", "text": "word_error"}.items():
        for folder in sorted((options.folder / kind).iterdir()):
            votes, truth = read_set(folder)
            print(f"{kind}/{folder.name}: {score} with all answers, and with three a task; processor seconds")
            for name, label in methods_of(kind).items():
                started = time.process_time()
                labels = label(votes)
                seconds = time.process_time() - started
                figures = [sl.evaluate(labels, truth, kind=kind)[score]]
                if not name.startswith("Crowd-Kit"):
                    draws = [votes.sample(frac=1, random_state=n).groupby("task").head(3) for n in range(options.draws)]
                    figures.append(np.mean([sl.evaluate(label(draw), truth, kind=kind)[score] for draw in draws]))
                print(f"  {name}: {', '.join(f'{figure:.4f}' for figure in figures)}; {seconds:.2f} s", flush=True)
            if kind != "text":
                print_trade_off(kind, votes, truth)


if __name__ == "__main__":
    main()
