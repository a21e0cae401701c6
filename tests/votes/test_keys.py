import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spark_lax as sl
from spark_lax.votes.columns import Column
from spark_lax.votes.keys import key_texts, key_values
from tests.frames import records

KEY = Column("prompt × system", parts=(Column("prompt"), Column("system")))
TEXT = st.text("a ×\\", min_size=1).filter(str.strip)


@given(st.lists(st.tuples(TEXT, TEXT), min_size=1))
def test_any_texts_come_back_as_they_were(keys):
    rows = pa.table(list(zip(*keys, strict=True)), KEY.source_names)
    assert pa.table(key_values(key_texts(rows, KEY), KEY)) == rows


def test_a_row_that_lacks_a_part_has_no_task_and_a_part_can_be_the_group():
    rows = [(1, "A", "ann", "pass"), (1, "B", "ann", "fail"), (1, None, "ann", "pass"), (2, "A", "bob", "fail")]
    votes = pd.DataFrame(rows, columns=["prompt", "system", "worker", "label"])
    gold = pd.DataFrame({"System": ["A"], "prompt": ["2"], "label": ["pass"]})
    result = sl.aggregate(votes, task_col=["prompt", "system"], group_col="system", gold=gold)
    labels = [(row["prompt"], row["system"], row["label"]) for row in records(result.labels)]
    assert labels == [(1, "A", "pass"), (1, "B", "fail"), (2, "A", "pass")]
    assert list(result.rejected["reason"]) == ["blank task"]
    assert result.summary["settings"]["task_col"] == ["prompt", "system"]
    assert len(result.model.predict(votes)) == 3
    assert records(result.explain({"prompt": 1, "system": "B"})) == records(result.explain("1 × B"))
    with pytest.raises(sl.InputError, match="Give a value for each of: prompt, system"):
        result.explain(1)
    with pytest.raises(sl.InputError, match="named as both task_col and worker_col"):
        sl.aggregate(votes, task_col=["prompt", "worker"])


@pytest.mark.parametrize("task", [["t1"], ("t1", "t2"), {"task": "t1"}])
def test_several_tasks_at_once_cannot_be_explained(task):
    result = sl.aggregate(sl.simulate(tasks=5).votes)
    with pytest.raises(sl.InputError, match="call again for each task"):
        result.explain(task)
