"""Votes without worker ids, from `read_votes` to each thing that takes votes."""

import krippendorff
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import spark_lax as sl
from tests.frames import keyed, on, records

COUNTS = {"item": list("pqrs"), "1": [9, 0, 1, 4], "2": [1, 10, 1, 0], "5": [0, 0, 8, 3]}
VALUE_COUNTS = np.array([COUNTS[name] for name in "125"]).T
WINNERS = {"p": "1", "q": "2", "r": "5", "s": "1"}


def counted(make=pd.DataFrame, session=None, **changes):
    return sl.read_votes(session, on(session, make(COUNTS | changes)), "counts", class_cols=["1", "2", "5"])


def assert_plain(result):
    assert (result.summary["method"], result.summary["workers"], records(result.workers)) == ("majority", 0, [])
    assert "no worker ids" in " ".join(result.summary["notes"])
    assert keyed(result.labels) == WINNERS
    assert keyed(result.labels, "confidence")["s"] == pytest.approx(4 / 7)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_every_vote_weighs_the_same(make):
    assert_plain(sl.aggregate(counted(make)))


@pytest.mark.slow
def test_on_spark(spark):
    with sl.aggregate(counted(session=spark).where("task != ''")) as result:
        assert_plain(result)


def test_the_mark_survives_a_file(tmp_path):
    counted().to_csv(tmp_path / "votes.csv", index=False)
    assert_plain(sl.aggregate(sl.read_votes(tmp_path / "votes.csv")))


def test_a_method_that_weighs_workers_is_set_aside():
    with pytest.warns(sl.ArgumentWarning, match="no worker ids") as caught:
        assert_plain(sl.aggregate(counted(), method="la-twopass", alpha=3))
    assert len(caught) == 2
    with pytest.raises(sl.InputError, match="There is no method 'best'"):
        sl.aggregate(counted(), method="best")


@pytest.mark.parametrize(
    ("options", "method", "label"),
    [
        ({"kind": "ordinal"}, "median", "5"),
        ({"kind": "numeric"}, "median", 5),
        ({"kind": "numeric", "method": "mean"}, "mean", 4.3),
    ],
)
def test_other_kinds_take_their_plain_method(options, method, label):
    result = sl.aggregate(counted(), **options)
    assert (result.summary["method"], keyed(result.labels)["r"]) == (method, pytest.approx(label))


def test_what_is_about_workers_is_refused():
    result = sl.aggregate(counted())
    gold = pd.DataFrame({"task": ["p"], "label": ["1"]})
    for attempt in (lambda: result.panel, lambda: result.confusion, lambda: sl.compare_methods(counted(), gold)):
        with pytest.raises(sl.InputError, match="needs to know who cast each vote"):
            attempt()


def test_a_large_table_shows_no_panel_and_no_copies():
    shares = np.random.RandomState(0).dirichlet([0.1] * 3, 300)
    table = pd.DataFrame([np.random.RandomState(at).multinomial(10, row) for at, row in enumerate(shares)])
    summary = sl.aggregate(sl.read_votes(table, "counts")).summary
    assert (summary["effective_votes"], summary["near_copies"], summary["warnings"]) == (None, [], [])


@pytest.mark.parametrize("kind", ["single", "ordinal"])
def test_the_command_writes_its_tables_and_a_report_without_workers(cli, tmp_path, kind):
    pd.DataFrame(COUNTS).to_csv(tmp_path / "counts.csv", index=False)
    run = ["--format", "counts", "--kind", kind, "--output", tmp_path / "out"]
    status, printed, errors = cli("aggregate", tmp_path / "counts.csv", *run)
    assert status == 0, errors
    assert "no worker ids" in printed
    report = (tmp_path / "out" / "report.html").read_text()
    assert "no worker ids" in report
    assert not any(text in report for text in ("anonymous 1", "No worker is flagged", ">Workers<"))


def test_agreement_has_its_coefficients_but_no_workers():
    result = sl.agreement(counted())
    assert result.summary["alpha"] == pytest.approx(
        krippendorff.alpha(value_counts=VALUE_COUNTS, level_of_measurement="nominal")
    )
    assert (result.summary["workers"], len(result.workers), len(result.pairs), len(result.classes)) == (0, 0, 0, 3)
    assert "no worker ids" in result.report().html
    assert "anonymous 1" not in result.report().html


def test_a_store_adds_each_batchs_counts(tmp_path):
    store = sl.LabelStore(tmp_path / "store")
    assert "no worker ids" in " ".join(store.update(counted(), "monday")["notes"])
    more = counted(**{"1": [0] * 4, "2": [0] * 4, "5": [0, 0, 0, 2]})
    store.update(more, "tuesday")
    assert store.update(more, "tuesday")["replayed"]
    assert (store.settings["method"], keyed(store.labels, "votes")["s"]) == ("majority", 9)
    assert keyed(store.labels) == WINNERS | {"s": "5"}


def test_a_store_that_weighs_workers_refuses_them(tmp_path):
    with pytest.raises(sl.InputError, match=r"weighs each worker.*--method majority"):
        sl.LabelStore(tmp_path / "store", method="la-twopass").update(counted(), "monday")
