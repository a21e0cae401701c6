"""The expected rise in the chance that a label is right, if typical workers cast more votes on its task."""

import math

import numpy as np

# The accuracy of a typical worker.
TYPICAL_QUALITY = 0.75


def gains_over_rivals(
    confidence: np.ndarray, rival_task: np.ndarray, rival_chance: np.ndarray, class_count: int, most_votes: int
) -> np.ndarray:
    """[task, number of votes], from each label's probability and those of its rival classes.

    A label changes only where the new votes put a rival ahead. So the gain sums, over each rival and each way in which
    the votes can fall, how far that rival would then lead.
    """
    label_chance = confidence[rival_task]
    right = TYPICAL_QUALITY
    wrong = (1 - TYPICAL_QUALITY) / max(class_count - 1, 1)
    elsewhere = max(1 - right - wrong, 0)
    gains = np.zeros((len(confidence), most_votes + 1))
    for votes in range(1, most_votes + 1):
        for for_rival in range(1, votes + 1):
            for for_label in range(min(for_rival, votes - for_rival + 1)):
                orders = math.comb(votes, for_rival) * math.comb(votes - for_rival, for_label)
                ways = orders * elsewhere ** (votes - for_rival - for_label)
                if ways:
                    if_rival_is_true = rival_chance * (right**for_rival * wrong**for_label)
                    if_label_is_true = label_chance * (wrong**for_rival * right**for_label)
                    lead = np.maximum(if_rival_is_true - if_label_is_true, 0)
                    gains[:, votes] += ways * np.bincount(rival_task, lead, len(confidence))
    return np.minimum(gains, 1 - confidence[:, None])


def gains_of_many_parts(confidence: np.ndarray, votes: np.ndarray, most_votes: int) -> np.ndarray:
    """[task, number of votes], for a label of many words or objects, of which `confidence` is the share that is right.

    Its error is taken to fall with the square root of the votes, as it roughly does on real crowds.
    """
    return (1 - confidence[:, None]) * (1 - np.sqrt(votes[:, None] / (votes[:, None] + np.arange(most_votes + 1))))
