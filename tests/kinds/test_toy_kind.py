"""A whole kind of answer in one file: a colour such as "#ff8800", of which each channel gets its own median."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pytest

import spark_lax as sl
from spark_lax.core.arrays import NONE
from spark_lax.core.counts import tally
from spark_lax.kinds.base import Kind
from spark_lax.kinds.registry import KINDS, register_kind
from spark_lax.methods.base import Fit, Method
from spark_lax.votes.answers import AnswerFormat
from spark_lax.votes.columns import Column
from spark_lax.votes.text import as_text
from tests.frames import frame, keyed
from tests.kinds.contract import Example, KindContract


def median_colours(shard):
    """Each task's colour, and whether each vote is that colour."""
    answers = np.array(shard.answers.to_pylist())
    channels = np.array([list(bytes.fromhex(answer[1:])) for answer in answers], np.uint8)
    by_task = np.split(channels[shard.label], shard.starts[1:-1])
    medians = np.array(["#" + np.sort(votes, axis=0)[len(votes) // 2].tobytes().hex() for votes in by_task])
    colours = np.where(shard.gold == NONE, medians, answers[shard.gold])
    return colours, answers[shard.label] == colours[shard.task]


def count_agreement(shard, _):
    return tally(shard.workers, [shard.per_worker(), shard.per_worker(median_colours(shard)[1])])


@dataclass(frozen=True, kw_only=True)
class ChannelMedian(Method):
    name = "median"
    iterates = True

    def fit(self, passes, prior):
        return Fit(passes.total(count_agreement))

    def vote_weights(self, shard, counts):
        return np.ones(len(shard.label))


@dataclass(frozen=True, kw_only=True)
class Colours(Kind):
    name = "colour"
    methods = (ChannelMedian,)
    answers = AnswerFormat(as_text)

    def label_columns(self, label):
        return [Column("label"), Column("confidence", pa.float64())]

    def labels(self, labeller, shard, counts, names):
        colours, agrees = median_colours(shard)
        share = shard.per_task(agrees.astype(float)) / shard.voters
        return {"label": pa.array(colours.tolist()), "confidence": np.where(shard.gold == NONE, share, 1.0)}


@pytest.fixture(scope="module", autouse=True)
def registered():
    register_kind(Colours)
    yield
    del KINDS[Colours.name]


def test_a_label_can_be_a_colour_that_nobody_gave():
    votes = frame(None, "sky a:#0000ff b:#00ffff c:#ff00ff; sun a:#ff0000 b:#00ff00 c:#ffff10")
    assert keyed(sl.aggregate(votes, kind="colour").labels) == {"sky": "#0000ff", "sun": "#ffff00"}


class TestColours(KindContract):
    @pytest.fixture(scope="class")
    @classmethod
    def example(cls):
        return Example("colour", ["#102030", "#405060", "#ff8899"])
