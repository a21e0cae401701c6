"""The confidences of spans, boxes and paths, and the gain of each kind's default method over its majority vote."""

import json
from functools import partial

import numpy as np

import spark_lax as sl
from benchmarks.battery.marking import MARKING_CROWDS
from benchmarks.battery.scoring import Promise, Trial
from spark_lax.core.overlap import iou

# A default may fall this far behind the majority in a single run, by chance.
_SLACK = 0.015


def edges_of(mark):
    if "start" in mark:
        return [mark["start"], mark["end"]]
    return [mark["x"], mark["y"], mark["x"] + mark["width"], mark["y"] + mark["height"]]


def confident_objects_exist(kind, crowd, random):
    votes, truth, _ = crowd.draw(kind, random)
    exists = []
    is_confident = []
    for objects, true_text in zip(sl.aggregate(votes, kind=kind).labels["label"], truth["label"], strict=True):
        true_edges = [edges_of(mark) for mark in json.loads(true_text)]
        for mark in objects:
            overlaps = [iou(np.array([edges_of(mark)]), np.array([edges]))[0] for edges in true_edges]
            exists.append(max(overlaps, default=0) >= 0.3)
            is_confident.append(mark["confidence"] >= 0.9)
    return Trial(held=np.array(exists)[is_confident], width=float(np.mean(is_confident)))


def confident_paths_lead_to_the_truth(crowd, random):
    votes, truth, _ = crowd.draw("path", random)
    labels = sl.aggregate(votes, kind="path", min_confidence=0.9).labels
    is_on_path = [true.startswith(label) for label, true in zip(labels["label"], truth["label"], strict=True)]
    is_confident = (labels["confidence"] >= 0.9).to_numpy()
    return Trial(held=np.array(is_on_path)[is_confident], width=float(is_confident.mean()))


def no_worse_than_majority(kind, crowd, random):
    """Its width is the gain in F1, or the fall in word error."""
    votes, truth, _ = crowd.draw(kind, random)
    default, plain = (sl.evaluate(sl.aggregate(votes, kind=kind, method=name), truth) for name in (kind, "majority"))
    gain = plain["word_error"] - default["word_error"] if kind == "text" else default["f1"] - plain["f1"]
    return Trial(held=gain >= -_SLACK, width=gain)


def promise(name, trial):
    return Promise(name=name, trial=trial, cases=MARKING_CROWDS, runs=20, quick_cases=["shared mistakes"], quick_runs=2)


PROMISES = [
    *(
        promise(f"{kind}: an object with a confidence of 0.9 exists", partial(confident_objects_exist, kind))
        for kind in ("spans", "boxes")
    ),
    promise("path: a node with a confidence of 0.9 is on the true path", confident_paths_lead_to_the_truth),
    *(
        promise(f"{kind}: the default is no worse than a majority", partial(no_worse_than_majority, kind))
        for kind in ("spans", "boxes", "text", "path")
    ),
]
