"""Multi-annotator competence estimation (Hovy et al. 2013)."""

from dataclasses import dataclass

import numpy as np

from spark_lax.core.counts import WorkerCounts
from spark_lax.core.special import expected_log
from spark_lax.methods.classes.confusion import ConfusionMethod, normalised, worker_cells

# The priors of the variational fit: Beta on knowing, and Dirichlet on what a worker answers otherwise.
_COMPETENCE_PRIOR = 0.5
_GUESS_PRIOR = 10.0
_ROUNDS = 12


@dataclass(frozen=True, kw_only=True)
class Mace(ConfusionMethod):
    """A worker knows the truth with probability θ, and otherwise answers from a habit ξ of their own.

    P(answer | truth) = θ·[answer = truth] + (1 − θ)·ξ(answer), and all classes are equally likely. Both follow from a
    worker's expected confusion counts, so they are fitted without a further pass.
    """

    name = "mace"
    stops_early = True

    max_iterations: int = 30

    def confusion(self, counts: WorkerCounts) -> np.ndarray:
        cells = worker_cells(counts).sum(axis=1)
        classes = cells.shape[1]
        # These are all [worker, answer]. A right answer was either known or a lucky guess.
        right = np.diagonal(cells, axis1=1, axis2=2)
        answers = cells.sum(axis=1)
        knew = np.maximum(right - (answers - right) / max(classes - 1, 1), right / 10)
        for _ in range(_ROUNDS):
            guessed = answers - knew
            knew_and_guessed = np.stack([knew.sum(axis=1), guessed.sum(axis=1)], axis=1)
            rates = np.exp(expected_log(knew_and_guessed + _COMPETENCE_PRIOR))
            competence = rates[:, :1]  # θ
            guessing = rates[:, 1:] * np.exp(expected_log(guessed + _GUESS_PRIOR))  # (1 − θ)·ξ
            knew = right * competence / (competence + guessing)
        return normalised(competence[:, :, None] * np.eye(classes) + guessing[:, None])[:, None]

    def class_prior(self, counts: WorkerCounts) -> np.ndarray:
        return normalised(np.ones_like(counts.totals["classes"]))
