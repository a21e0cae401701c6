"""Algorithm 1 and eq. 21 of Yang et al., in plain Python, straight from the paper."""

from collections import defaultdict


def algorithm_1(tasks, break_tie, alpha=2, beta=2, number=float):
    """`tasks` maps each task, in order, to its (worker, label) pairs. Returns labels, votes and agreed."""
    votes, agreed, labels = defaultdict(int), defaultdict(int), {}
    for task, answers in tasks.items():
        scores = defaultdict(number)
        for worker, label in answers:
            scores[label] += number(agreed[worker] + alpha - 1) / (votes[worker] + alpha + beta - 2)
        labels[task] = best(task, scores, break_tie)
        for worker, label in answers:
            votes[worker] += 1
            agreed[worker] += label == labels[task]
    return labels, dict(votes), dict(agreed)


def equation_21(tasks, votes, agreed, break_tie, alpha=2, beta=2, number=float):
    classes = max(len({label for answers in tasks.values() for _, label in answers}), 2)
    labels = {}
    for task, answers in tasks.items():
        scores = defaultdict(number)
        for worker, label in answers:
            scores[label] += classes * number(agreed[worker] + alpha - 1) / (votes[worker] + alpha + beta - 2) - 1
        labels[task] = best(task, scores, break_tie)
    return labels


def best(task, scores, break_tie):
    top = max(scores.values())
    tied = [label for label, score in scores.items() if score == top]
    return tied[0] if len(tied) == 1 else break_tie(task, tied)
