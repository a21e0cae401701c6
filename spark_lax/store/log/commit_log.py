"""Which attempt owns each commit number, decided with neither rename nor locks (docs/formats.md).

This is one round of Paxos for each number, with the folder as the only acceptor. The names of
the markers say everything, so none can be half written and one listing reads the whole log.
"""

from __future__ import annotations

import hashlib
import random
import re
import time
import uuid
from dataclasses import dataclass

from spark_lax.engines.files import Location
from spark_lax.errors import ConcurrentWriteError

_MOST_ROUNDS = 12
# Not empty, as some tools that copy a folder leave empty files out.
_MARK = "\n"
_ATTEMPT = r"(?!0{10})\d{10}-\w+-\w+"
_MARKER = rf"(\d{{10}})\.(claim\.\d{{6}}\w+|(propose\.\w+|commit)\.(?=\1){_ATTEMPT})"


def id_digest(batch_id: str) -> str:
    return hashlib.sha256(batch_id.encode()).hexdigest()[:32]


def new_attempt(number: int, batch_id: str | None) -> str:
    """The name of a folder that only this attempt writes to."""
    return f"{number:010d}-{'none' if batch_id is None else id_digest(batch_id)}-{uuid.uuid4().hex[:16]}"


def attempts_in(root: Location) -> list[str]:
    return [name for name in (root / "attempts").names() if re.fullmatch(_ATTEMPT, name)]


def number_of(name: str) -> int:
    return int(name[:10])


@dataclass(frozen=True)
class Listing:
    names: list[str]

    @property
    def commits(self) -> dict[int, str]:
        return {number_of(name): name.split(".")[2] for name in self.names if name[10:18] == ".commit."}

    def highest_claim(self, number: int) -> str:
        return max((name.split(".")[2] for name in self._markers(number, "claim")), default="000000")

    def proposed(self, number: int) -> str | None:
        """The attempt proposed under the highest ballot."""
        return max(self._markers(number, "propose"), default="").rpartition(".")[2] or None

    def mentions(self, attempt: str) -> bool:
        """Whether the attempt was proposed or committed."""
        return any(name.endswith(attempt) for name in self.names)

    def _markers(self, number: int, kind: str) -> list[str]:
        return [name for name in self.names if name.startswith(f"{number:010d}.{kind}.")]


@dataclass(frozen=True)
class CommitLog:
    folder: Location

    def read(self) -> Listing:
        return Listing([name for name in self.folder.names() if re.fullmatch(_MARKER, name)])

    def confirm(self, attempt: str) -> None:
        (self.folder / f"{number_of(attempt):010d}.commit.{attempt}").write_text(_MARK)

    def decide(self, attempt: str) -> str:
        """Offers a wholly written attempt for its number. Returns the attempt that got the number."""
        number = number_of(attempt)
        listing = self.read()
        for lost_rounds in range(_MOST_ROUNDS):
            if number in listing.commits:
                return listing.commits[number]
            ballot = f"{int(listing.highest_claim(number)[:6]) + 1:06d}{uuid.uuid4().hex[:16]}"
            listing = self._mark(number, f"claim.{ballot}")
            if number not in listing.commits and listing.highest_claim(number) == ballot:
                # An earlier proposal may already have won, so it takes the place of ours.
                value = listing.proposed(number) or attempt
                listing = self._mark(number, f"propose.{ballot}.{value}")
                if number not in listing.commits and listing.highest_claim(number) == ballot:
                    self.confirm(value)
                    return value
            time.sleep(random.SystemRandom().uniform(0, 0.02 * 1.5**lost_rounds))
            listing = self.read()
        raise ConcurrentWriteError("Other writers keep claiming this store. Nothing was lost; run this again.")

    def remove_ballots(self, below: int) -> None:
        for name in self.read().names:
            if number_of(name) < below and name[10:18] != ".commit.":
                (self.folder / name).delete()

    def _mark(self, number: int, marker: str) -> Listing:
        (self.folder / f"{number:010d}.{marker}").write_text(_MARK)
        return self.read()
