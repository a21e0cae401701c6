"""What was learnt about the workers, and how it is stored."""

import re
import uuid
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import lists_of, numbers, whole
from spark_lax.core.counts import AGREED, CELLS, VOTES, Counts, SummedCounts, tally
from spark_lax.core.probabilities import Calibration
from spark_lax.core.shard import Vocabulary
from spark_lax.engines import distributed_counts as distributed
from spark_lax.engines.base import Engine
from spark_lax.engines.files import PathLike
from spark_lax.engines.tables import Computed
from spark_lax.errors import InputError
from spark_lax.formats import shapes
from spark_lax.formats.shapes import damaged, number, require_shape, sorted_texts, text
from spark_lax.formats.versions import require_format, stamp
from spark_lax.methods import method_named
from spark_lax.methods.base import Method
from spark_lax.version import __version__
from spark_lax.votes.columns import ROLES, Column
from spark_lax.votes.counting import PLAIN, Counting

_MANIFEST = "manifest.json"
_COLUMNS = [
    Column("worker"),
    Column("votes", pa.float64()),
    Column("agreed", pa.float64()),
    Column("cells", pa.list_(pa.float64())),
]


def _is_counts(name: Any) -> bool:
    return isinstance(name, str) and re.fullmatch(r"counts-[0-9a-f]{12}", name) is not None


def _is_total(value: Any) -> bool:
    return number(value) and abs(value) < 1e15


def _are_columns(names: Any) -> bool:
    return isinstance(names, dict) and {*ROLES[:3]} <= names.keys() <= {*ROLES} and all(map(text, names.values()))


_SHAPE = {
    "method": text,
    "settings": dict,
    "seed": shapes.whole,
    "columns": _are_columns,
    "positive": (text, None),
    "classes": lambda names: sorted_texts(names) and bool(names),
    "groups": sorted_texts,
    "calibration": shapes.CALIBRATION,
    "counting": {"abstain": ([text], None), "min_votes": shapes.whole, "repeats": text},
    "totals": {str: (_is_total, [_is_total], [[_is_total]])},
    "workers": lambda value: shapes.whole(value) and value > 0,
    "counts": _is_counts,
}


@dataclass(frozen=True)
class ModelState:
    method: Method
    counts: SummedCounts
    vocabulary: Vocabulary
    calibration: Calibration
    # The names of the columns that it was fitted on, by role.
    columns: dict[str, str]
    seed: int
    positive: str | None = None
    counting: Counting = PLAIN


def write_model(engine: Engine, state: ModelState, path: PathLike, overwrite: bool) -> None:
    """The manifest is written last, so a model that is being replaced stays whole until then."""
    folder = engine.locate(path)
    earlier = [name for name in folder.names() if _is_counts(name)]
    if folder.exists() and not folder.is_folder():
        raise InputError(f"'{folder}' is a file. Save the model to a folder.")
    if (folder / _MANIFEST).exists() and not overwrite:
        raise InputError(f"'{folder}' already holds a model. Choose another path, or pass overwrite=True.")
    if (folder / _MANIFEST).exists() and b'"spark-lax model"' not in (folder / _MANIFEST).read_bytes(1000):
        raise InputError(f"'{folder / _MANIFEST}' was not written by spark-lax. Move it, or choose another folder.")
    counts = f"counts-{uuid.uuid4().hex[:12]}"
    rows = distributed.count_parts(engine, state.counts).map(_as_rows)
    engine.write(Computed(engine, _COLUMNS, lambda _: rows), folder / counts, "parquet")
    manifest = {
        **stamp("model"),
        "written_by": __version__,
        "method": state.method.name,
        "settings": state.method.settings,
        "seed": state.seed,
        "columns": state.columns,
        "positive": state.positive,
        "counting": asdict(state.counting),
        "classes": state.vocabulary.classes,
        "groups": state.vocabulary.groups,
        "calibration": asdict(state.calibration),
        # The total `workers` follows from the rows, and `uncompiled` describes one run.
        "totals": {
            name: each.tolist() for name, each in state.counts.totals.items() if name not in ("workers", "uncompiled")
        },
        "workers": state.counts.size,
        "counts": counts,
    }
    (folder / _MANIFEST).write_json(manifest)
    for name in earlier:
        (folder / name).delete()


def read_model(engine: Engine, path: PathLike) -> ModelState:
    folder = engine.locate(path)
    if not folder.is_folder() or not (folder / _MANIFEST).exists():
        raise InputError(f"There is no model at '{folder}': it has no {_MANIFEST}. Name the folder 'model' of a run.")
    manifest = (folder / _MANIFEST).read_json()
    require_format(manifest, "model", folder)
    if manifest["format_version"] == 1 and isinstance(manifest.get("calibration"), dict):
        manifest |= {"counting": asdict(PLAIN), "calibration": manifest["calibration"] | {"overlap": 0.0}}
    require_shape(manifest, _SHAPE, folder / _MANIFEST)
    method = method_named(manifest["method"], manifest["settings"])
    vocabulary = Vocabulary(tuple(manifest["classes"]), tuple(manifest["groups"]))
    place, size = folder / manifest["counts"], manifest["workers"]
    files = [(place / name).uri for name in place.names() if name.endswith(".parquet") and name[0] not in "._"]
    rows = engine.read(place.uri, "parquet", [place.pattern], files) if files else None
    if rows is None or rows.count() != size:
        raise InputError(f"The model at '{folder}' lacks some of its files. Copy the whole folder again.")
    parts = rows.parts([column.name for column in _COLUMNS]).map(_as_counts)
    counts: Any = distributed.summed(parts, size, size if method.iterates else engine.driver_workers, None)
    needed = method.total_shapes(vocabulary)
    try:
        totals = {name: np.array(manifest["totals"][name], float).reshape(shape) for name, shape in needed.items()}
        if any((each < 0).any() for name, each in totals.items() if name not in ("bias", "coefficients")):
            raise ValueError("a count is negative")
        counts.totals["workers"].reshape(CELLS + method.cells(vocabulary))
    except (KeyError, ValueError):
        raise damaged(folder / _MANIFEST, "its method, classes and totals do not fit its counts") from None
    calibration = Calibration(*(manifest["calibration"][name] for name in shapes.CALIBRATION))
    counting = Counting.of(*(manifest["counting"][name] for name in asdict(PLAIN)))
    counts = replace(counts, totals=totals | counts.totals)
    return ModelState(
        method, counts, vocabulary, calibration, manifest["columns"], manifest["seed"], manifest["positive"], counting
    )


def _as_rows(counts: Counts) -> pa.Table:
    columns = [counts.workers, counts.rows[:, VOTES], counts.rows[:, AGREED], lists_of(counts.rows[:, CELLS:])]
    return pa.table(columns, [column.name for column in _COLUMNS])


def _as_counts(rows: pa.Table) -> Counts:
    cells = numbers(whole(rows["cells"]).flatten()).reshape(len(rows), len(rows["cells"][0]))
    return tally(whole(rows["worker"]), [numbers(rows["votes"]), numbers(rows["agreed"]), cells])
