import pickle

import spark_lax as sl
from spark_lax.store.update.merge import Merge


def test_a_merged_shard_holds_its_votes_once(tmp_path, monkeypatch):
    """On Spark it is one cached cell, which the JVM copies several times."""
    merge = Merge.__call__
    shards = []
    monkeypatch.setattr(Merge, "__call__", lambda *arguments: shards.append(merge(*arguments)) or shards[-1])
    sl.LabelStore(tmp_path).update(sl.simulate(tasks=2000).votes, "1")
    (merged,) = shards
    assert len(pickle.dumps(merged.other_votes)) < len(pickle.dumps(merged.votes)) / 20
