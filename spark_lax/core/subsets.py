"""A distribution over sets of classes: log P(set) = its classes' logits + a term for its size.
Arrays are [class, task].
"""

import numpy as np

SUREST = 150.0


def size_chances(rates: np.ndarray, most: int) -> np.ndarray:
    """P(size), from 0 to `most`, if each class came on its own at its rate."""
    chances = np.eye(most + 1)[0]
    for rate in rates:
        chances = chances * (1 - rate) + np.append(0, chances[:-1]) * rate
    return chances


def marginals(logits: np.ndarray, by_size: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """P(class is in the set), P(size), and the logarithm of the normaliser: a pass forward and one back."""
    logits = np.clip(logits, -SUREST, SUREST)
    odds, (classes, tasks) = np.exp(logits), logits.shape
    before, scale = np.zeros((classes + 1, len(by_size), tasks)), np.zeros(tasks)
    before[0, 0] = 1
    for at in range(classes):
        ways = before[at + 1]
        ways += before[at]
        ways[1:] += before[at, :-1] * odds[at]
        scale += np.log(top := ways.max(axis=0))
        ways /= top
    after = np.broadcast_to(np.exp(by_size - by_size.max(axis=0)), before.shape[1:]).copy()
    sizes, inside = before[-1] * after, np.empty_like(odds)
    for at in reversed(range(classes)):
        taken = after[1:] * odds[at]
        with_it, without = (before[at, :-1] * taken).sum(axis=0), (before[at] * after).sum(axis=0)
        inside[at] = with_it / np.maximum(with_it + without, 1e-300)
        after[:-1] += taken
        after /= after.max(axis=0)
    total = np.maximum(sizes.sum(axis=0), 1e-300)
    return inside, sizes / total, scale + np.log(total) + by_size.max(axis=0)


def likeliest(logits: np.ndarray, by_size: np.ndarray, priority: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which classes the likeliest set has, and its score as `marginals` counts it. `priority` settles ties."""
    order = np.lexsort((priority, -logits.round(9)), axis=0)[: len(by_size) - 1]
    best = np.take_along_axis(logits, order, axis=0)
    size = (np.vstack([np.zeros(logits.shape[1]), best.cumsum(axis=0)]) + by_size).round(9).argmax(axis=0)
    chosen = np.zeros(logits.shape, bool)
    np.put_along_axis(chosen, order, np.arange(len(order))[:, None] < size, axis=0)
    own_size = np.take_along_axis(np.broadcast_to(by_size, (len(by_size), len(size))), size[None], axis=0)[0]
    return chosen, (np.clip(logits, -SUREST, SUREST) * chosen).sum(axis=0) + own_size
