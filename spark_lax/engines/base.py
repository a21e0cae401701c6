"""What an engine provides. Fitting, fairness, evaluation, the report and the readers are written once, against this."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import Enum, auto
from functools import partial
from itertools import chain
from typing import IO, Any, ClassVar, Generic, NamedTuple, TypeVar

import pyarrow as pa

from spark_lax.engines.files import Location, PathLike, require_writable
from spark_lax.votes.columns import Column

Part = TypeVar("Part")
Other = TypeVar("Other")
# By column: the lowest and the highest value that a row may have. None is no limit.
Ranges = Mapping[str, tuple[Any, Any]]
# The most parts that one process adds up at once, unless they are large.
FAN_IN = 32


class Parts(ABC, Generic[Part]):
    """Python objects, such as runs of rows or shards, that are made on demand and in no fixed order.

    The functions may run in other processes, so they must not hold an engine or a table. An InputError that one of
    them raises reaches the caller of `reduce`.
    """

    @abstractmethod
    def map_partitions(self, function: Callable[[Iterator[Part]], Iterable[Other]]) -> Parts[Other]:
        """The function is called for each run of parts that one thread or Spark task works on."""

    def map(self, function: Callable[[Part], Other]) -> Parts[Other]:
        return self.map_partitions(lambda parts: map(function, parts))

    def flat_map(self, function: Callable[[Part], Iterable[Other]]) -> Parts[Other]:
        return self.map_partitions(lambda parts: chain.from_iterable(map(function, parts)))

    @abstractmethod
    def union(self, other: Parts[Any]) -> Parts[Any]: ...

    @abstractmethod
    def shuffle(self, count: int, gather: Callable[[int, Iterator[Any]], Iterable[Other]]) -> Parts[Other]:
        """The parts are pairs of an address below `count` and a piece. `gather` gets each address's pieces."""

    @abstractmethod
    def reduce(self, add: Callable[[list[Part]], Part], fan_in: int = FAN_IN) -> Part | None:
        """The sum of the parts, or None if there are none. The caller answers for a sum being small."""

    def reduce_sums(self, add: Callable[[list[Part]], Part]) -> Part | None:
        """Like `reduce`, for parts that are already the sums of their threads or tasks."""
        return self.reduce(add)


def united(parts: Sequence[Parts[Part]]) -> Parts[Part]:
    """The union of all. It is made by halves, which keeps Spark's plan shallow."""
    if len(parts) == 1:
        return parts[0]
    half = len(parts) // 2
    return united(parts[:half]).union(united(parts[half:]))


def folded(add: Callable[[list[Part]], Part], fan_in: int, parts: Iterator[Part]) -> list[Part]:
    """The sum of the parts, if there are any, with no more than `fan_in` held at once."""
    waiting: list[Part] = []
    for part in parts:
        if len(waiting) >= fan_in:
            waiting = [add(waiting)]
        waiting.append(part)
    return [add(waiting)] if waiting else []


class Table(ABC):
    """Rows whose columns are read only when they are asked for."""

    engine: Engine

    @property
    @abstractmethod
    def names(self) -> list[str]: ...

    @abstractmethod
    def column(self, name: str) -> Column: ...

    @abstractmethod
    def parts(self, names: Sequence[str]) -> Parts[pa.Table]:
        """Runs of rows with these columns, which are distinct and at least one."""

    def count(self) -> int:
        return self.parts(self.names[:1]).map(len).reduce(sum) or 0

    @property
    def is_costly_to_count(self) -> bool:
        """Whether `count` has to read the source, or run a query on it."""
        return False

    def origin(self, name: str) -> tuple[Table, str] | None:
        """The user's frame, and its column, if this one is only a copy of that."""
        return None

    @property
    def columns(self) -> list[Column]:
        return [self.column(name) for name in self.names]

    @property
    def order(self) -> str | None:
        """The column by which a frame in memory is sorted."""
        return None


class RunCache(ABC):
    """Keeps what a run reads more than once."""

    def __init__(self) -> None:
        self.warnings: list[str] = []

    @abstractmethod
    def persist(self, parts: Parts[Part]) -> Parts[Part]: ...

    def persist_apart(self, pairs: Parts[tuple[int, Any]], count: int) -> list[Parts[Any]]:
        """For each address below `count`, its pieces. An error reaches only those who read the first."""
        held = self.persist(pairs)
        return [held.flat_map(partial(_piece_at, address)) for address in range(count)]

    def persist_and_reduce(
        self, pairs: Parts[tuple[Part, Other]], add: Callable[[list[Other]], Other]
    ) -> tuple[Parts[Part], Any]:
        """Holds the first of each pair, and adds up the second. The sum of none is None."""
        sums, held = self.persist_apart(pairs.map_partitions(partial(_address_sum_and_parts, add)), 2)
        return held, sums.reduce_sums(add)

    @abstractmethod
    def release(self) -> None: ...

    @contextmanager
    def released_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.release()
            raise

    def __enter__(self) -> RunCache:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


def _piece_at(address: int, pair: tuple[int, Any]) -> list[Any]:
    piece_address, piece = pair
    return [piece] if piece_address == address else []


def _address_sum_and_parts(
    add: Callable[[list[Any]], Any], pairs: Iterator[tuple[Any, Any]]
) -> Iterator[tuple[int, Any]]:
    """Sends the first of each pair to address 1, and the sum of the second ones to address 0."""
    addends: list[Any] = []
    for part, addend in pairs:
        yield 1, part
        if len(addends) >= FAN_IN:
            addends = [add(addends)]
        addends.append(addend)
    if addends:
        yield 0, add(addends)


class NoCache(RunCache):
    def persist(self, parts: Parts[Part]) -> Parts[Part]:
        return parts

    def release(self) -> None:
        """Nothing is held."""


class Split(Enum):
    """Where a large file may be cut, so that several executors read it."""

    NOWHERE = auto()
    AT_LINES = auto()
    OUTSIDE_QUOTES = auto()


class FileSplit(NamedTuple):
    """A file, or some whole lines of it."""

    # See `files.file_key`.
    file: str
    stream: IO[bytes]
    is_start: bool

    @property
    def name(self) -> str:
        return self.file.rpartition("/")[2]


class Compute(ABC):
    """Runs functions over parts of the data, and joins and keeps their results."""

    @property
    @abstractmethod
    def engine(self) -> Engine:
        """The engine that the tables which are made here belong to."""

    @property
    @abstractmethod
    def driver_workers(self) -> int:
        """The most workers whose counts are kept in this process."""

    @property
    def time_zone(self) -> str:
        """The zone of times that name none."""
        return "UTC"

    @abstractmethod
    def table(self, frame: Any, name: str) -> Table:
        """Wraps a user's frame as a table. `name` is what error messages call it."""

    @abstractmethod
    def frame(self, table: Table) -> Any:
        """Turns a table into the kind of frame that the user gave."""

    @abstractmethod
    def parts(self, values: Sequence[Part]) -> Parts[Part]:
        """Makes parts of a few values in this process."""

    @abstractmethod
    def numbers(self, count: int) -> Parts[int]:
        """The numbers below `count`, as parts that are worked on in parallel."""

    @abstractmethod
    def cache(self, scratch: PathLike | None = None, *, on_disk: bool = False) -> RunCache:
        """A new cache for one run. Given `scratch`, Spark keeps the parts as files in that folder.

        With `on_disk`, Spark keeps them on the executors' own disks. That is for many large parts, which would leave
        the JVM's heap too fragmented to copy one.
        """

    @abstractmethod
    def semi_join(self, table: Table, keys: Table, size: int | None = None) -> Table:
        """The rows whose value is in the one column of `keys`.

        If `size` bounds the number of keys, the join may go by their hashes, and so keep a few other rows.
        """

    @abstractmethod
    def latest_per_key(self, table: Table, key: str, by: str, present: str | None = None) -> Table:
        """For each key, the rows with its highest `by`, without those in which the column `present` is null."""

    def describe(self, step: str | None) -> None:  # noqa: B027
        """Names the work that follows, where the engine shows its work. None takes the name away."""

    def activity(self) -> str:
        """Says what is running, for the progress lines of a long step."""
        return ""

    @contextmanager
    def quiet_logs(self) -> Iterator[None]:
        """Silences the engine's own logs of failures, which the commands report in their own words."""
        yield


class Storage(ABC):
    """Finds, reads and writes files and catalog tables."""

    @property
    @abstractmethod
    def engine(self) -> Engine:
        """The engine that the tables which are read here belong to."""

    @abstractmethod
    def locate(self, path: PathLike) -> Location:
        """Resolves a path that may be read or written."""

    def locate_source(self, path: PathLike) -> Location:
        """Resolves a path that will only be read."""
        return self.locate(path)

    def require_shared(self, folder: Location, what: str) -> None:
        """Raises an InputError unless the folder can be written, and every process of the engine sees it.

        Call it before the work whose result goes there. `what` names the folder's use, such as "output".
        """
        require_writable(folder)

    def require_lasting(self, folder: Location, what: str) -> None:
        """Like `require_shared`, for a file that this process writes alone, and that the user must find afterwards."""
        require_writable(folder)

    @abstractmethod
    def files(self, place: Location, is_glob: bool, deep: bool) -> list[str]:
        """Lists a file, the matches of a glob, or a folder with its partitions. With `deep`, all subfolders count."""

    @abstractmethod
    def file_splits(self, places: list[Location], split: Split) -> Parts[FileSplit]:
        """Opens files as streams of bytes."""

    @abstractmethod
    def has_table(self, name: str) -> bool:
        """Whether the catalog has a table of that name."""

    @abstractmethod
    def read(self, name: str, container: str, patterns: list[str], paths: list[str]) -> Table:
        """Reads one of the formats whose columns have types: Parquet, ORC, Delta, Iceberg or a catalog table."""

    @abstractmethod
    def read_own(self, columns: Sequence[Column], sources: Sequence[tuple[Sequence[Location], Ranges]]) -> Table:
        """Reads the rows within their ranges from folders that `write_own` made. A column that a file lacks is null."""

    @abstractmethod
    def write(self, table: Table, folder: Location, format: str) -> int:
        """Writes a new folder of part files, and returns the number of rows. For CSV, all columns must be text.

        Raises a WriteError unless the folder then holds every row of the table.
        """

    def write_own(self, table: Table, folder: Location) -> int:
        """Like `write`, for Parquet that `read_own` will read. Nobody may read the folder before this returns."""
        return self.write(table, folder, "parquet")


class Engine(Compute, Storage):
    """Compute and storage that go together: both in memory, or both on one Spark session."""

    name: ClassVar[str]

    @property
    def engine(self) -> Engine:
        return self
