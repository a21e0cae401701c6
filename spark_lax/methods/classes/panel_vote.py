"""For panels of near copies: the majority, with la-confusion to break its ties."""

from dataclasses import dataclass

import numpy as np

from spark_lax.core.counts import WorkerCounts
from spark_lax.core.probabilities import Calibration
from spark_lax.core.vote import AnswerWeights
from spark_lax.methods.classes.base import Tempering
from spark_lax.methods.classes.la_confusion import LaConfusion

# Small enough that the matrices of a thousand voters never outweigh one vote.
TIE_BREAK = 1e-4


@dataclass(frozen=True, kw_only=True)
class PanelVote(LaConfusion):
    """Methods that learn whom to trust take copies' agreement for skill. A majority only counts them."""

    name = "panel"
    tempering = Tempering(Calibration(3.0, 0.1, 0.2), Calibration(2.0, 0.2, 0.5))

    def weights(self, counts: WorkerCounts) -> AnswerWeights:
        learnt = self.learnt_weights(counts)
        one_vote = np.eye(counts.vocabulary.class_count)[:, None, None]
        return AnswerWeights(one_vote + TIE_BREAK * learnt.per_answer, TIE_BREAK * learnt.per_class)
