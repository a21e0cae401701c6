"""What was learnt about the workers, and how it is stored."""

import re
import uuid
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import combine_chunks, lists_of, to_numpy
from spark_lax.core.counts import AGREED, CELLS, VOTES, Counts, SummedCounts, Totals, tally
from spark_lax.core.feature_model import FeatureModel
from spark_lax.core.probabilities import Calibration
from spark_lax.core.shard import Vocabulary
from spark_lax.engines import distributed_counts as distributed
from spark_lax.engines.base import Engine
from spark_lax.engines.files import Location, PathLike
from spark_lax.engines.tables import Computed
from spark_lax.errors import InputError
from spark_lax.formats import shapes
from spark_lax.formats.features import features_as_json, features_from_json
from spark_lax.formats.shapes import damaged, number, require_shape, sorted_texts, text
from spark_lax.formats.versions import require_format, stamp
from spark_lax.kinds.base import Kind
from spark_lax.kinds.numbers.kind import Numbers
from spark_lax.kinds.registry import KINDS, PAIRWISE, SINGLE, split_settings
from spark_lax.methods.base import AUTO, Learner
from spark_lax.methods.ranking import Ranking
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


def _is_counts_folder(name: Any) -> bool:
    return isinstance(name, str) and re.fullmatch(r"counts-[0-9a-f]{12}", name) is not None


def _is_total(value: Any) -> bool:
    return number(value) and abs(value) < 1e120


def _are_columns(names: Any) -> bool:
    if not isinstance(names, dict) or not all(map(text, names.values())):
        return False
    return {*ROLES[:3]} <= names.keys() <= {*ROLES} or names.keys() == {"worker", "left", "right", "label"}


_SHAPE = {
    "kind": text,
    "method": text,
    "settings": dict,
    "seed": shapes.whole,
    "columns": _are_columns,
    "positive": (text, None),
    "classes": sorted_texts,
    "groups": sorted_texts,
    "calibration": shapes.CALIBRATION,
    "counting": {"abstain": ([text], None), "min_votes": shapes.whole, "repeats": text, "exclude": [text]},
    "totals": {str: (_is_total, [_is_total], [[_is_total]])},
    "workers": lambda value: shapes.whole(value) and value > 0,
    "counts": _is_counts_folder,
}


@dataclass(frozen=True)
class ModelState:
    # A `Method` of the kind, or the `Learner` of a ranking.
    method: Any
    counts: SummedCounts
    vocabulary: Vocabulary
    calibration: Calibration
    # The names of the columns that it was fitted on, by role.
    columns: dict[str, str]
    seed: int
    positive: str | None = None
    counting: Counting = PLAIN
    # None for a ranking.
    kind: Kind[Any] | None = None
    features: FeatureModel | None = None

    @property
    def settings(self) -> dict[str, Any]:
        return (self.kind.settings if self.kind else {}) | self.method.settings


@dataclass(frozen=True)
class QuestionStates:
    by_question: dict[str, ModelState]
    # The name of the column of questions.
    column: str


def write_model(engine: Engine, state: ModelState | QuestionStates, path: PathLike, overwrite: bool) -> None:
    """The manifest is written last, so a model that is being replaced stays whole until then."""
    folder = engine.locate(path)
    earlier = [name for name in folder.names() if _is_counts_folder(name)]
    if folder.exists() and not folder.is_folder():
        raise InputError(f"'{folder}' is a file. Save the model to a folder.")
    if (folder / _MANIFEST).exists() and not overwrite:
        raise InputError(f"'{folder}' already holds a model. Choose another path, or pass overwrite=True.")
    if (folder / _MANIFEST).exists() and b'"spark-lax model"' not in (folder / _MANIFEST).read_bytes(1000):
        raise InputError(f"'{folder / _MANIFEST}' was not written by spark-lax. Move it, or choose another folder.")
    engine.require_shared(folder, "model folder")
    _write_state(engine, state, folder)
    for name in earlier:
        (folder / name).delete()


def _write_state(engine: Engine, state: ModelState | QuestionStates, folder: Location) -> None:
    if isinstance(state, QuestionStates):
        folders = {question: _new_counts_folder() for question in state.by_question}
        for question, name in folders.items():
            _write_state(engine, state.by_question[question], folder / name)
        manifest: dict[str, Any] = {"question_col": state.column, "questions": folders}
    else:
        manifest = _write_counts(engine, state, folder)
    (folder / _MANIFEST).write_json({**stamp("model"), "written_by": __version__, **manifest})


def _new_counts_folder() -> str:
    return f"counts-{uuid.uuid4().hex[:12]}"


def _write_counts(engine: Engine, state: ModelState, folder: Location) -> dict[str, Any]:
    """Writes the workers' rows as Parquet, and returns the manifest that describes them."""
    counts = _new_counts_folder()
    rows = distributed.count_parts(engine, state.counts).map(_as_rows)
    engine.write(Computed(engine, _COLUMNS, lambda _: rows), folder / counts, "parquet")
    return {
        "kind": state.kind.name if state.kind else PAIRWISE,
        "method": state.method.name,
        "settings": state.settings,
        "seed": state.seed,
        "columns": state.columns,
        "positive": state.positive,
        "counting": asdict(state.counting),
        "classes": state.vocabulary.classes,
        "groups": state.vocabulary.groups,
        "calibration": asdict(state.calibration),
        # The total `workers` follows from the rows, and `uncompiled` describes one run.
        "totals": {
            name: total.tolist() for name, total in state.counts.totals.items() if name not in ("workers", "uncompiled")
        },
        "workers": state.counts.size,
        "counts": counts,
        **({"features": features_as_json(state.features)} if state.features else {}),
    }


def read_model(engine: Engine, path: PathLike) -> ModelState | QuestionStates:
    folder = engine.locate(path)
    if not folder.is_folder() or not (folder / _MANIFEST).exists():
        raise InputError(f"There is no model at '{folder}': it has no {_MANIFEST}. Name the folder 'model' of a run.")
    manifest = (folder / _MANIFEST).read_json()
    require_format(manifest, "model", folder)
    if "questions" not in manifest:
        return _read_state(engine, folder, manifest)
    require_shape(manifest, {"question_col": text, "questions": {str: _is_counts_folder}}, folder / _MANIFEST)
    models = {question: read_model(engine, (folder / name).uri) for question, name in manifest["questions"].items()}
    states = {question: model for question, model in models.items() if isinstance(model, ModelState)}
    if not states or len(states) < len(models):
        raise damaged(folder / _MANIFEST, "it lists no questions")
    return QuestionStates(states, manifest["question_col"])


def _migrated(manifest: dict[str, Any]) -> dict[str, Any]:
    """The manifest of one question, as the newest version has it."""
    version = manifest["format_version"]
    if version < 2 and isinstance(manifest.get("calibration"), dict):
        manifest["counting"] = asdict(PLAIN) | {"exclude": []}
        manifest["calibration"] |= {"overlap": 0.0}
    if version < 3:
        # Every kind but single classes had one method, which was named after it.
        method = manifest.get("method")
        manifest["kind"] = method if method in [*KINDS, PAIRWISE] else SINGLE
    return manifest


def _kind_and_method(manifest: dict[str, Any], place: Location) -> tuple[Kind[Any] | None, Learner]:
    if manifest["kind"] == PAIRWISE:
        return None, Ranking()
    if manifest["method"] == AUTO:
        raise damaged(place, "it names no method")
    kind, method_settings = split_settings(manifest["kind"], manifest["settings"])
    (method,) = kind.candidates(manifest["method"], method_settings, has_gold=False)
    return kind, method


def _read_state(engine: Engine, folder: Location, manifest: dict[str, Any]) -> ModelState:
    manifest = _migrated(manifest)
    require_shape(manifest, _SHAPE, folder / _MANIFEST)
    kind, method = _kind_and_method(manifest, folder / _MANIFEST)
    vocabulary = Vocabulary(tuple(manifest["classes"]), tuple(manifest["groups"]))
    counts = _read_counts(engine, folder, manifest, method)
    try:
        totals = _read_totals(manifest, method, vocabulary)
        if not vocabulary.classes and kind and kind.has_classes:
            raise ValueError("there are no classes")
        if counts.totals["workers"].size != CELLS + method.cells(vocabulary):
            raise ValueError("the rows have another width")
    except (KeyError, ValueError):
        raise damaged(folder / _MANIFEST, "its method, classes and totals do not fit its counts") from None
    calibration = Calibration(*(manifest["calibration"][name] for name in shapes.CALIBRATION))
    counting = Counting.of(*(manifest["counting"][name] for name in asdict(PLAIN)))
    counts = replace(counts, totals=totals | counts.totals)
    features = None
    if "features" in manifest:
        target_count = 1 if isinstance(kind, Numbers) else vocabulary.class_count
        features = features_from_json(manifest["features"], target_count, folder / _MANIFEST)
    return ModelState(
        kind=kind,
        method=method,
        counts=counts,
        vocabulary=vocabulary,
        calibration=calibration,
        columns=manifest["columns"],
        seed=manifest["seed"],
        positive=manifest["positive"],
        counting=counting,
        features=features,
    )


def _read_counts(engine: Engine, folder: Location, manifest: dict[str, Any], method: Learner) -> Any:
    """The workers' rows: on the driver if they are few or the method iterates, and otherwise on the executors."""
    place = folder / manifest["counts"]
    workers = manifest["workers"]
    files = [(place / name).uri for name in place.names() if name.endswith(".parquet") and name[0] not in "._"]
    rows = engine.read(place.uri, "parquet", [place.pattern], files) if files else None
    if rows is None or rows.count() != workers:
        raise InputError(f"The model at '{folder}' lacks some of its files. Copy the whole folder again.")
    parts = rows.parts([column.name for column in _COLUMNS]).map(_as_counts)
    driver_limit = workers if method.iterates else engine.driver_workers
    return distributed.summed(parts, workers, driver_limit, None)


def _read_totals(manifest: dict[str, Any], method: Learner, vocabulary: Vocabulary) -> Totals:
    """Raises KeyError or ValueError if they are not those that the method needs."""
    total_shapes = method.total_shapes(vocabulary)
    stored = dict(manifest["totals"])
    if manifest["format_version"] < 3:
        for name, value in method.totals_before_version_3.items():
            stored[name] = np.full(total_shapes[name], value) if np.isscalar(value) else value
    totals = {name: np.array(stored[name], float).reshape(shape) for name, shape in total_shapes.items()}
    for name, total in totals.items():
        if name not in method.signed_totals and ((total < 0) | (total > 1e15)).any():
            raise ValueError("a count is out of range")
    return totals


def _as_rows(counts: Counts) -> pa.Table:
    columns = [counts.workers, counts.rows[:, VOTES], counts.rows[:, AGREED], lists_of(counts.rows[:, CELLS:])]
    return pa.table(columns, [column.name for column in _COLUMNS])


def _as_counts(rows: pa.Table) -> Counts:
    cells = to_numpy(combine_chunks(rows["cells"]).flatten()).reshape(len(rows), len(rows["cells"][0]))
    return tally(combine_chunks(rows["worker"]), [to_numpy(rows["votes"]), to_numpy(rows["agreed"]), cells])
