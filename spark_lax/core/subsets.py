"""A distribution over sets of classes: log P(set) = its classes' logits + a term for its size.
Arrays are [class, task].
"""

import numpy as np

# Logits are clipped to this, so that products of odds stay finite.
SUREST = 150.0


def size_chances(rates: np.ndarray, most: int) -> np.ndarray:
    """P(size), from 0 to `most`, if each class came on its own at its rate."""
    chances = np.eye(most + 1)[0]
    for rate in rates:
        chances = chances * (1 - rate) + np.append(0, chances[:-1]) * rate
    return chances


def marginals(logits: np.ndarray, by_size: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """P(class is in the set), P(size), and the logarithm of the normaliser, by the forward-backward algorithm."""
    logits = np.clip(logits, -SUREST, SUREST)
    odds = np.exp(logits)
    classes, tasks = logits.shape

    # forward[k, n] is the total odds of the sets of n among the first k classes, rescaled so that it cannot overflow.
    forward = np.zeros((classes + 1, len(by_size), tasks))
    forward[0, 0] = 1
    log_scale = np.zeros(tasks)
    for label in range(classes):
        step = forward[label + 1]
        step += forward[label]
        step[1:] += forward[label, :-1] * odds[label]
        largest = step.max(axis=0)
        log_scale += np.log(largest)
        step /= largest

    # backward[n] is the total odds of the ways to complete a set of n with the classes after `label`.
    backward = np.broadcast_to(np.exp(by_size - by_size.max(axis=0)), forward.shape[1:]).copy()
    size_odds = forward[-1] * backward
    in_set = np.empty_like(odds)
    for label in reversed(range(classes)):
        if_chosen = backward[1:] * odds[label]
        with_label = (forward[label, :-1] * if_chosen).sum(axis=0)
        without_label = (forward[label] * backward).sum(axis=0)
        in_set[label] = with_label / np.maximum(with_label + without_label, 1e-300)
        backward[:-1] += if_chosen
        backward /= backward.max(axis=0)

    total = np.maximum(size_odds.sum(axis=0), 1e-300)
    log_normaliser = log_scale + np.log(total) + by_size.max(axis=0)
    return in_set, size_odds / total, log_normaliser


def likeliest(logits: np.ndarray, by_size: np.ndarray, priority: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which classes the likeliest set has, and its score as `marginals` counts it. `priority` settles ties."""
    order = np.lexsort((priority, -logits.round(9)), axis=0)[: len(by_size) - 1]
    best = np.take_along_axis(logits, order, axis=0)
    # The best set of each size holds the classes with the largest logits.
    score_by_size = np.vstack([np.zeros(logits.shape[1]), best.cumsum(axis=0)]) + by_size
    size = score_by_size.round(9).argmax(axis=0)
    chosen = np.zeros(logits.shape, bool)
    np.put_along_axis(chosen, order, np.arange(len(order))[:, None] < size, axis=0)
    size_term = np.take_along_axis(np.broadcast_to(by_size, (len(by_size), len(size))), size[None], axis=0)[0]
    return chosen, (np.clip(logits, -SUREST, SUREST) * chosen).sum(axis=0) + size_term
