"""The memory engine: a loop over shards, with threads."""

from spark_lax.engines.memory.engine import MemoryEngine
from spark_lax.engines.memory.libraries import kind_of

__all__ = ["MemoryEngine", "kind_of"]
