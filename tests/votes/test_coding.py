import numpy as np
import pyarrow as pa
import pytest

import spark_lax as sl
from spark_lax.votes import coding
from tests.frames import assert_close, crowd, in_order


@pytest.mark.parametrize("settings", [{}, {"repeats": "all"}, {"kind": "multi"}, {"question_col": "group"}])
def test_coded_votes_give_the_same_result(settings, monkeypatch):
    votes = crowd()[0]
    votes = votes.iloc[np.r_[: len(votes), :40]].reset_index(drop=True)
    votes.loc[3:6, "label"], votes.loc[9:11, "worker"] = [None, " ", "rare", "c0"], [None, "", "once"]
    expected = sl.aggregate(votes, shards=3, **settings)
    monkeypatch.setattr(coding, "_LOOKED_AT", 100)
    as_arrow = pa.table(votes.astype(object))
    assert coding.coded(3, as_arrow).schema.field("worker").type == pa.dictionary(pa.int8(), pa.string())
    found = sl.aggregate(votes, shards=3, **settings)
    for name in ("labels", "workers"):
        assert_close(in_order(getattr(found, name)), in_order(getattr(expected, name)))
    assert found.summary["rejected_by_reason"] == expected.summary["rejected_by_reason"]
    assert found.summary.get("classes") == expected.summary.get("classes")


def test_pieces_join_whether_coded_or_not():
    texts = [pa.array(each) for each in (["a", None, "b"], ["b", "c"])]
    for last in (texts[1], texts[1].dictionary_encode()):
        pieces = [pa.table({"label": each}) for each in (texts[0].dictionary_encode(), last)]
        assert coding.joined(pieces)["label"].to_pylist() == ["a", None, "b", "b", "c"]
