"""From rows in any order to a shard: check them, code their text, and put them in scan order.

The rows have text columns `task`, `worker` and `label`, and optionally
`time`, `bad_time`, `left_out`, `gold`, `group` and `prior`.
"""

from collections import Counter
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax import limits
from spark_lax.core.shard import NONE, Shard, Space
from spark_lax.core.survey import BLANK_LABEL, BLANK_TASK, BLANK_WORKER, REPEAT, Survey, survey_of
from spark_lax.core.ties import class_marks, tie_priority
from spark_lax.errors import InputError, listed

BLANKS = " \t\r\n\u00a0"
# The `left_out` of a row that only brings a task's gold label. No real reason is blank.
GOLD_ROW = " "
NO_TIME = np.iinfo(np.int64).min


def too_many_classes(examples: list[str]) -> InputError:
    return InputError(
        f"The label column has more than {limits.MAX_CLASSES:,} different values ({listed(examples[:3])}, "
        "...), so it looks like an id or free text. Name the column of classes with label_col= (--label-col)."
    )


def pack(rows: pa.Table, hash_tasks: Callable[[pa.Array], np.ndarray]) -> tuple[Shard, Survey]:
    _refuse_bad_times(rows)
    tasks, task = _encode(rows["task"])
    workers, worker = _encode(rows["worker"])
    labels, label = _encode(rows["label"])
    keys = hash_tasks(tasks)
    times = rows["time"].fill_null(NO_TIME).to_numpy() if "time" in rows.column_names else None

    offered, rejected = _left_out(rows)
    mentioned = _used(task[offered["any"]], len(tasks))
    usable = offered["vote"]
    for reason, codes in ((BLANK_TASK, task), (BLANK_WORKER, worker), (BLANK_LABEL, label)):
        rejected[reason] += int(np.count_nonzero(usable & (codes == NONE)))
        usable = usable & (codes != NONE)
    if np.count_nonzero(_used(label[usable], len(labels))) > limits.MAX_CLASSES:
        raise too_many_classes(labels[:3].to_pylist())

    repeats = _superseded(_repeating(usable, task * len(workers) + worker), task, worker, label, labels, keys, times)
    rejected[REPEAT] += len(repeats)
    usable[repeats] = False
    # A slice spares clean votes a copy of each array.
    kept = slice(None) if usable.all() else np.flatnonzero(usable)

    order = _scan_order(tasks, keys, task[kept], None if times is None else times[kept])
    all_gold = _per_task(rows, "gold", tasks, task)
    gold = None if all_gold is None else all_gold.take(order)
    groups = _per_task(rows, "group", tasks, np.where(offered["vote"], task, NONE))
    voted_classes = labels.filter(pa.array(_used(label[kept], len(labels)))).to_pylist()
    space = Space(()).including([*voted_classes, *([] if gold is None else gold.drop_null().to_pylist())])
    if space.class_count > limits.MAX_CLASSES:
        raise too_many_classes(list(space.classes))

    rank = np.empty(len(tasks), dtype=np.int64)
    rank[order] = np.arange(len(order))
    active = _used(worker[kept], len(workers))
    worker_bits, label_bits = max(int(active.sum()) - 1, 0).bit_length(), max(space.class_count - 1, 0).bit_length()
    # One integer per vote sorts several times faster than three columns do.
    packed = rank[task[kept]] << label_bits | _positions(labels, space)[label[kept]]
    packed = packed << worker_bits | (np.cumsum(active) - 1)[worker[kept]]
    packed.sort()
    sorted_task = packed >> (label_bits + worker_bits)
    sorted_label, sorted_worker = packed >> worker_bits & (2**label_bits - 1), packed & (2**worker_bits - 1)
    shard = Shard(
        space=space,
        workers=workers.filter(pa.array(active)),
        tasks=tasks.take(order),
        keys=keys[order],
        starts=np.concatenate([[0], np.cumsum(np.bincount(sorted_task))]).astype(np.int32),
        gold=np.full(len(order), NONE, np.int16) if gold is None else _positions(gold, space),
        groups=None if groups is None else groups.take(order),
        priors=_priors(rows, tasks, task, usable, order),
        has_repeats=_used(task[repeats], len(tasks))[order],
        worker=sorted_worker.astype(np.int32),
        label=sorted_label.astype(np.int16),
    )
    survey = survey_of(shard.within(space))
    survey.rejected = +rejected
    survey.tasks_without_votes = int(mentioned.sum()) - len(order)
    if all_gold is not None:
        survey.gold_without_votes = len(all_gold) - all_gold.null_count - survey.gold_tasks
    return shard, survey


def _encode(column: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """The distinct values, and each row's position among them; NONE where null or blank."""
    encoded = column.cast(pa.string()).combine_chunks().dictionary_encode()
    codes = encoded.indices.fill_null(NONE).to_numpy().astype(np.int64)
    blank = pc.equal(pc.utf8_trim(encoded.dictionary, BLANKS), "").to_numpy(zero_copy_only=False)
    if blank.any():
        codes[np.append(blank, False)[codes]] = NONE
    return encoded.dictionary, codes


def _used(codes: np.ndarray, size: int) -> np.ndarray:
    used = np.zeros(size + 1, dtype=bool)
    used[codes] = True
    return used[:-1]


def _positions(texts: pa.Array, space: Space) -> np.ndarray:
    positions = pc.index_in(texts, pa.array(space.classes, pa.string()))
    return positions.fill_null(NONE).to_numpy().astype(np.int16)


def _left_out(rows: pa.Table) -> tuple[dict[str, np.ndarray], Counter[str]]:
    """Masks of the rows that come from the votes table, and of those that its reader kept."""
    if "left_out" not in rows.column_names:
        return {"any": np.ones(len(rows), bool), "vote": np.ones(len(rows), bool)}, Counter()
    reasons, reason = _encode(rows["left_out"])
    counts = np.bincount(reason[reason != NONE], minlength=len(reasons))
    from_votes = pc.not_equal(rows["left_out"], GOLD_ROW).fill_null(True).to_numpy()
    masks = {"any": from_votes, "vote": from_votes & (reason == NONE)}
    return masks, Counter(dict(zip(reasons.to_pylist(), counts.tolist(), strict=True)))


def _repeating(usable: np.ndarray, pair: np.ndarray) -> np.ndarray:
    """The usable rows whose task and worker have another."""
    in_order = np.sort(pair[usable])
    repeated = in_order[1:][in_order[1:] == in_order[:-1]]
    if not len(repeated):
        return repeated
    return np.flatnonzero(usable & pc.is_in(pa.array(pair), pa.array(repeated)).to_numpy(zero_copy_only=False))


def _superseded(
    rows: np.ndarray,
    task: np.ndarray,
    worker: np.ndarray,
    label: np.ndarray,
    labels: pa.Array,
    keys: np.ndarray,
    times: np.ndarray | None,
) -> np.ndarray:
    """Those of the rows that lose to a later vote, or to one with a larger tie priority, of their task and worker."""
    if not len(rows):
        return rows
    pair = task[rows] * (worker.max() + 1) + worker[rows]
    answers = labels.take(label[rows]).dictionary_encode()
    marks = class_marks(answers.dictionary.to_pylist())[answers.indices.to_numpy()]
    order = _sorted_by(
        pair=pair,
        time=np.zeros(len(rows)) if times is None else times[rows],
        priority=tie_priority(keys[task[rows]], marks),
        label=answers.dictionary_decode(),
    )
    return rows[order[:-1]][pair[order[1:]] == pair[order[:-1]]]


def _sorted_by(**columns: np.ndarray | pa.Array) -> np.ndarray:
    by = [(name, "ascending") for name in columns]
    return pc.sort_indices(pa.table(columns), sort_keys=by).to_numpy().astype(np.int64)


def _scan_order(tasks: pa.Array, keys: np.ndarray, task: np.ndarray, times: np.ndarray | None) -> np.ndarray:
    """The tasks that have votes, by first vote and then by hash."""
    voted = np.flatnonzero(_used(task, len(tasks)))
    if times is None:
        order = voted[np.argsort(keys[voted])]
        if np.diff(keys[order]).all():
            return order
    first = np.full(len(tasks), np.iinfo(np.int64).max)
    if times is not None:
        np.minimum.at(first, task, times)
    return voted[_sorted_by(time=first[voted], key=keys[voted], task=tasks.take(voted))]


def _per_task(rows: pa.Table, name: str, tasks: pa.Array, task: np.ndarray) -> pa.Array | None:
    """The one value that a column has for each task, or null."""
    if name not in rows.column_names:
        return None
    values, value = _encode(rows[name])
    present = (value != NONE) & (task != NONE)
    task, value = task[present], value[present]
    chosen = np.full(len(tasks), NONE)
    chosen[task] = value
    for row in np.flatnonzero(chosen[task] != value)[:1]:
        both = sorted(values.take([value[row], chosen[task[row]]]).to_pylist())
        what = {"gold": "gold label", "group": "group"}[name]
        raise InputError(
            f"Task '{tasks[task[row]]}' has two {what}s, '{both[0]}' and '{both[1]}'. Give each task one {what}."
        )
    return values.take(pa.array(chosen, mask=chosen == NONE))


def _priors(
    rows: pa.Table, tasks: pa.Array, task: np.ndarray, usable: np.ndarray, order: np.ndarray
) -> pa.MapArray | None:
    """Each task's map from class to prior probability."""
    if "prior" not in rows.column_names:
        return None
    priors = rows["prior"].combine_chunks()
    given = np.flatnonzero(usable & priors.is_valid().to_numpy(zero_copy_only=False))
    chosen = np.full(len(tasks), NONE)
    chosen[task[given]] = given
    digest = rows["prior_digest"].to_numpy()
    for row in given[digest[given] != digest[chosen[task[given]]]][:1]:
        raise InputError(f"Task '{tasks[task[row]]}' has two different priors. Give each task one prior.")
    priors = priors.take(pa.array(chosen[order], mask=chosen[order] == NONE))
    values = priors.items.to_numpy(zero_copy_only=False)
    for value in values[~((values >= 0) & (values <= 1))][:1]:
        raise InputError(f"The prior column holds {value}. Give probabilities from 0 to 1, or null.")
    return priors


def _refuse_bad_times(rows: pa.Table) -> None:
    if "bad_time" in rows.column_names and rows["bad_time"].null_count < len(rows):
        raise InputError(
            f"The time column holds '{pc.min(rows['bad_time'])}', which is not a number or an ISO time such "
            "as 2026-01-31 14:05:00. Convert it with to_timestamp, or read the file with read_votes."
        )
