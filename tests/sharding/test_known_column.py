"""Gold that was made by adding a column to one of our own tables."""

import pandas as pd
import pytest

import spark_lax as sl
from tests.frames import keyed, pandas_votes

VOTES = pandas_votes("t1 a:x b:x c:y; t2 a:y b:y c:x; t3 a:x b:x c:x")
CORRECTED = {"t1": "y", "t2": "y", "t3": "x"}


def reviewed(column, values=CORRECTED, votes=VOTES):
    review = sl.aggregate(votes).review(3).drop(columns="probabilities")
    return review.assign(**{column: review["task"].map(values)})


@pytest.mark.parametrize("column", ["expert_label", "Korrektur", "gold", "true_label"])
def test_the_crowds_own_label_is_not_taken_for_gold(column):
    with pytest.raises(sl.InputError, match=f"is the crowd's answer.*--gold-col {column}"):
        sl.aggregate(VOTES, gold=reviewed(column))


@pytest.mark.parametrize("values", [{"t1": "y"}, {}])
def test_a_column_that_is_filled_in_part_or_not_yet_is_noticed(values):
    with pytest.raises(sl.InputError, match="gained Korrektur"):
        sl.aggregate(VOTES, gold=reviewed("Korrektur", values))


def test_labels_that_were_corrected_in_place_are_gold_beside_other_columns():
    gold = reviewed("label").assign(text=["One", "Two", "Three"])
    assert keyed(sl.aggregate(VOTES, gold=gold).labels) == CORRECTED


def test_the_flag_names_the_column(cli, tmp_path):
    VOTES.to_csv(tmp_path / "votes.csv", index=False)
    reviewed("expert label", CORRECTED | {"t1": "Y"}).to_csv(tmp_path / "review.csv", index=False)
    run = ["aggregate", tmp_path / "votes.csv", "--no-report", "--output", tmp_path / "out", "--overwrite"]
    for what in ("gold", "truth"):
        status, _, errors = cli(*run, f"--{what}", tmp_path / "review.csv")
        assert (status, f"--{what}-col 'expert label'" in errors) == (2, True)
    assert "truth: 0.667" in cli(*run, "--truth", tmp_path / "review.csv", "--truth-col", "expert label")[1]
    assert cli(*run, "--gold", tmp_path / "review.csv", "--gold-col", "expert label")[0] == 0
    assert keyed(pd.read_parquet(tmp_path / "out" / "labels")) == CORRECTED


def test_in_any_other_table_the_choice_is_printed(cli, tmp_path):
    VOTES.to_csv(tmp_path / "votes.csv", index=False)
    (tmp_path / "gold.csv").write_text("task,label,model_label\nt1,y,x\n")
    run = ["--gold", tmp_path / "gold.csv", "--no-report", "--output", tmp_path / "out"]
    status, _, errors = cli("aggregate", tmp_path / "votes.csv", *run)
    assert (status, "Took 'label' for the gold, and not model_label" in errors) == (0, True)
