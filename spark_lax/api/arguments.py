"""The choices and keywords of `aggregate`, for type checkers and editors. A test holds them equal to the code's."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, TypedDict

from spark_lax.api.frames import AnyTable
from spark_lax.api.model import Model
from spark_lax.engines.files import PathLike

KindName: TypeAlias = Literal["single", "multi", "ordinal", "numeric", "spans", "boxes", "text", "path"]
MethodName: TypeAlias = Literal[
    "auto",
    "majority",
    # For single classes.
    "la-twopass",
    "la-onepass",
    "la-confusion",
    "bayes",
    "dawid-skene",
    "one-coin",
    "iwmv",
    "bwa",
    "ebcc",
    "mace",
    "glad",
    "panel",
    "stacked",
    # For the other kinds, whose default method has the name of the kind.
    "multi",
    "ordinal",
    "numeric",
    "spans",
    "boxes",
    "text",
    "path",
    "medoid",
    "mean",
    "median",
]
Repeats: TypeAlias = Literal["latest", "first", "all"]
DecimalMark: TypeAlias = Literal[".", ","]


class MethodSettings(TypedDict, total=False):
    alpha: float
    beta: float
    tie_label: Any
    confusion_strength: float
    accuracy_strength: float
    group_strength: float
    smoothing: float
    prior_strength: float
    ridge: float
    subtypes: int
    max_iterations: int
    tolerance: float


class AggregateArguments(MethodSettings, total=False):
    method: MethodName | None
    task_col: str | Sequence[str]
    worker_col: str
    label_col: str | Sequence[str]
    time_col: str | None
    group_col: str | Sequence[str] | None
    gold: AnyTable | None
    gold_col: str | None
    prior: Model | None
    shards: int | None
    seed: int
    calibrate: bool
    prior_col: str | None
    positive: Any
    scratch: PathLike | None
    abstain: Any
    min_votes: int
    repeats: Repeats
    exclude: Any
    question_col: str | None
    kind: KindName
    order: Sequence[Any] | None
    max_labels: int | None
    min_confidence: float | None
    label_separator: str | None
    decimal: DecimalMark | None
    tasks: AnyTable | None
    keep: str | Sequence[str] | None
    features: str | Sequence[str] | None
    corrections: AnyTable | PathLike | None
