"""The report's disputed examples: spans on their text, boxes as outlines, and the words that differ."""

import pandas as pd
import pytest

import spark_lax as sl
from tests.report.browser import opened

TEXT = "Ada Lovelace wrote to Babbage in London"
HOSTILE = "<script>alert(1)</script><img src=x> {{7*7}} $\\frac{$ </svg><b>"


def report_of(answers, kind, **columns):
    votes = pd.DataFrame([{"task": 1, "worker": worker, "label": answer} for worker, answer in answers.items()])
    votes = votes.assign(**{name: [value] * len(votes) for name, value in columns.items()})
    return sl.aggregate(votes, kind=kind, method="majority", keep=list(columns) or None).report()


def cards_of(report):
    return dict(report.sections)["Disputed examples"]


def marked(card):
    """By the first cell of each row, its marked pieces."""
    return {
        str(who): [(piece.text.strip(), piece.tone, piece.tag) for piece in passage.pieces if piece.tone]
        for who, passage in card.rows
    }


def test_spans_stand_on_the_kept_text_and_equal_answers_share_a_row():
    ada = (0, 12, "person")
    answers = {"ann": [ada], "bob": [ada], "cho": [ada, (4, 12, "family"), (33, 39, "place")]}
    (card,) = cards_of(report_of(answers, "spans", source="wiki", text=TEXT))
    assert "characters of 'text'" in card.caption
    assert marked(card) == {
        "merged": [("Ada Lovelace", "agrees", "person")],
        "['ann', 'bob']": [("Ada Lovelace", "agrees", "person")],
        "['cho']": [("Ada", "agrees", ""), ("Lovelace", "differs", "person, family"), ("London", "differs", "place")],
    }
    assert {"".join(piece.text for piece in passage.pieces) for _, passage in card.rows} == {TEXT}


@pytest.mark.parametrize("text", [TEXT, TEXT.split()])
def test_offsets_that_count_tokens(text):
    (card,) = cards_of(report_of({"ann": [(0, 2, "person")], "bob": [(6, 7, "place")]}, "spans", text=text))
    assert "tokens of 'text'" in card.caption
    assert marked(card)["['bob']"] == [("London", "differs", "place")]


@pytest.mark.parametrize(("columns", "advice"), [({}, "keep= (--keep)"), ({"text": "Ada"}, "long enough")])
def test_spans_without_a_text_are_listed_as_offsets(columns, advice):
    (card,) = cards_of(report_of({"ann": [(0, 12, "person")], "bob": []}, "spans", **columns))
    assert advice in card.caption
    assert marked(card)["['ann']"] == [("0–12", "differs", "person")]


def test_a_long_text_is_cut_around_its_disputes():
    text = "word " * 5000 + TEXT + " word" * 5000
    answers = {"ann": [(0, 4, "a"), (25_000, 25_012, "person")], "bob": [(0, 4, "a")]}
    (card,) = cards_of(report_of(answers, "spans", text=text))
    assert marked(card)["['ann']"] == [("Ada Lovelace", "differs", "person")]
    assert all(sum(len(piece.text) for piece in passage.pieces) < 300 for _, passage in card.rows)


def test_the_words_that_differ_are_marked_and_case_is_not():
    answers = {"ann": "Mr. Smith cold not come.", "bob": "mr smith could not come", "cho": "Um, Mr. Smith could come."}
    (card,) = cards_of(report_of(answers, "text"))
    assert marked(card) == {
        "merged": [],
        "['ann']": [("cold", "differs", "")],
        "['bob']": [],
        "['cho']": [("Um,", "differs", ""), ("not", "missing", "")],
    }


def test_boxes_are_drawn_as_in_an_image():
    answers = {"ann": [(10, 20, 30, 40, "cat")], "bob": [(10, 20, 30, 40, "cat"), (90, 90, 5, 5, "dog")]}
    (card,) = cards_of(report_of(answers, "boxes"))
    ax = card.draw()
    assert [patch.get_bbox().bounds for patch in ax.patches] == [(10, 20, 30, 40)] * 2 + [
        (90, 90, 5, 5),
        (10, 20, 30, 40),
    ]
    assert ax.yaxis_inverted()


def test_only_the_least_confident_tasks_without_gold_are_shown():
    rows = [(task, worker, "a b c d e f g h") for task in range(8) for worker in ("ann", "bob")]
    rows += [(task, "cho", " ".join("x" * task + "abcdefgh"[task:])) for task in range(8)]
    votes = pd.DataFrame(rows, columns=["task", "worker", "label"])
    gold = pd.DataFrame({"task": [7], "label": ["a b c d e f g h"]})
    report = sl.aggregate(votes, kind="text", gold=gold, shards=3).report()
    assert [card.title for card in cards_of(report)] == ["Task 6", "Task 5", "Task 4", "Task 3"]
    assert cards_of(sl.aggregate(votes[votes["task"] == 0], kind="text").report()) == []


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["spans", "boxes", "text"])
def test_in_a_browser_text_stays_text_and_nothing_overflows(kind, tmp_path):
    long_text = f"{HOSTILE} \u202eשלום \x00\x1b {'w' * 400}"
    answers = {
        "spans": [[(0, 8, HOSTILE)], [(0, 8, HOSTILE), (5, 90, HOSTILE)], []],
        "boxes": [[(0, 0, 9, 9, HOSTILE)], [(0, 0, 9, 9, HOSTILE), (1e9, 5, 1e-3, 1, "$x")], []],
        "text": [long_text, long_text, "<i>no</i> " + HOSTILE],
    }[kind]
    workers = [f"<b>{number}</b>" for number in range(3)]
    votes = pd.DataFrame({"task": "t" * 200 + HOSTILE, "worker": workers, "label": answers, "<i>text": long_text})
    report = sl.aggregate(votes, kind=kind, method="majority", keep=["<i>text"]).report()
    with opened(report, tmp_path, width=375) as (page, requests):
        assert len(requests) == 1
        assert page.locator("script, img, b, i").count() == 0
        assert "<script>" in page.locator("h2:text('Disputed examples') + .grid").text_content()
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
