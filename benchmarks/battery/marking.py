"""Simulated crowds that mark spans, draw boxes, transcribe and choose paths, and break the methods' assumptions."""

import json
from dataclasses import dataclass

import numpy as np
import pandas as pd

CLASSES = ("person", "place", "firm")
_CELL = 100


@dataclass(frozen=True)
class MarkingCrowd:
    tasks: int = 150
    workers: int = 20
    votes_per_task: int = 5
    skill: tuple[float, float] = (0.55, 0.95)
    # The share of the workers who answer at random.
    spammers: float = 0.0
    # The share of the objects, words or forks on which every worker is half as skilled, and errs in the same way.
    traps: float = 0.0

    def draw(self, kind, random):
        """The votes, the truth, and each worker's skill."""
        skills = random.uniform(*self.skill, self.workers)
        skills[: round(self.spammers * self.workers)] = 0.05
        draw_task = {"spans": _spans, "boxes": _boxes, "text": _sentence, "path": _path}[kind]
        votes = []
        truth = []
        for task in range(self.tasks):
            workers = random.choice(self.workers, self.votes_per_task, replace=False)
            true_answer, answers = draw_task(skills[workers], self.traps, random)
            truth.append((task, true_answer))
            votes += [(task, f"w{worker}", answer) for worker, answer in zip(workers, answers, strict=True)]
        skill_by_worker = pd.Series(skills, [f"w{worker}" for worker in range(self.workers)])
        return (
            pd.DataFrame(votes, columns=["task", "worker", "label"]),
            pd.DataFrame(truth, columns=["task", "label"]),
            skill_by_worker,
        )


def _marks(skills, traps, random, place, blur):
    """Each of twelve cells holds an object, a decoy that looks like one, or nothing."""
    has_object = random.random(12) < 0.35
    is_trap = random.random(12) < traps
    objects = [place(cell) | {"label": CLASSES[random.integers(3)]} for cell in range(12)]
    answers = []
    for skill in skills:
        found = np.where(is_trap, skill / 2, skill)
        invented = np.where(is_trap, 0.25, (1 - skill) / 4)
        answer = []
        for cell in np.flatnonzero(random.random(12) < np.where(has_object, found, invented)):
            label = objects[cell]["label"] if random.random() < skill else CLASSES[random.integers(3)]
            answer.append(blur(objects[cell], skill) | {"label": label})
        answers.append(json.dumps(answer))
    return json.dumps([objects[cell] for cell in np.flatnonzero(has_object)]), answers


def _spans(skills, traps, random):
    def place(cell):
        start = int(cell * _CELL + random.integers(10, 40))
        return {"start": start, "end": start + int(random.integers(10, 40))}

    def blur(span, skill):
        return {edge: span[edge] + int(random.integers(-4, 5) * (random.random() > skill)) for edge in ("start", "end")}

    return _marks(skills, traps, random, place, blur)


def _boxes(skills, traps, random):
    def place(cell):
        x, y, width, height = random.integers(20, 70, 4).tolist()
        return {"x": cell % 4 * _CELL + x, "y": cell // 4 * _CELL + y, "width": width, "height": height}

    def blur(box, skill):
        errors = np.clip(random.normal(0, 1 + 8 * (1 - skill), 4), -15, 15).round(1)
        return {name: box[name] + error for name, error in zip(("x", "y", "width", "height"), errors, strict=True)}

    return _marks(skills, traps, random, place, blur)


def _sentence(skills, traps, random):
    """Words follow Zipf's law, so the common ones repeat within a sentence, as they do in speech."""
    words = [f"w{rank}" for rank in np.minimum(random.zipf(1.3, random.integers(5, 25)), 5000)]
    is_trap = random.random(len(words)) < traps
    answers = []
    for skill in skills:
        heard = []
        for word, misleads, luck, slip in zip(words, is_trap, *random.random((2, len(words))), strict=True):
            if luck < (skill / 2 if misleads else skill):
                heard.append(word)
            elif misleads:
                heard.append(word + "s")
            elif slip > 0.25:
                heard += [f"x{random.integers(5000)}", word][: 1 + (slip > 0.85)]
        answers.append(" ".join(heard or ["inaudible"]))
    return " ".join(words), answers


def _path(skills, traps, random):
    """Three levels of four branches. One answer in seven stops a level early."""
    true_path = random.integers(4, size=3)
    is_trap = random.random(3) < traps
    answers = []
    for skill in skills:
        path = true_path.copy()
        slips = np.flatnonzero(random.random(3) > np.where(is_trap, 0.5, 1) * (0.25 + 0.75 * skill))
        if len(slips):
            first = slips[0]
            path[first] = (path[first] + (1 if is_trap[first] else random.integers(1, 4))) % 4
            path[first + 1 :] = random.integers(4, size=2 - first)
        answers.append(_path_text(path[: 2 if random.random() < 1 / 7 else 3]))
    return _path_text(true_path), answers


def _path_text(path):
    return " > ".join(f"{level}{branch}" for level, branch in zip("abc", path, strict=False))


MARKING_CROWDS = {
    "its own model": MarkingCrowd(),
    "three votes a task": MarkingCrowd(votes_per_task=3),
    "equal workers": MarkingCrowd(skill=(0.75, 0.75)),
    "a third are spammers": MarkingCrowd(spammers=1 / 3),
    "shared mistakes": MarkingCrowd(traps=0.15),
    "workers with few votes": MarkingCrowd(workers=250),
}
