"""The doubtful labels go to an expert, and the file that comes back goes into `corrections=`."""

import json
from xml.etree import ElementTree

import openpyxl
import pandas as pd
import pytest

import spark_lax as sl
from tests.frames import crowd, frame, keyed

VOTES = frame(None, "=1+1 a:cat b:dog; 007 a:cat b:cat c:dog; t3 a:dog b:dog c:dog; t4 a:cat b:cat c:cat")
TASKS = pd.DataFrame(
    {
        "task": ["=1+1", "007", "t3", "t4"],
        "text": ['=HYPERLINK("x")', "Ünïcode, with\na line break \x01", "long " * 9000, None],
        "link": [f"https://example.org/{number}.png" for number in range(4)],
        "unused": 1.5,
    }
)


@pytest.fixture
def result():
    return sl.aggregate(VOTES, tasks=TASKS, keep=["text", "link"], method="majority")


def corrected(path, votes=VOTES, **arguments):
    labels = sl.aggregate(votes, corrections=path, **arguments).labels
    return keyed(labels[labels["corrected"]])


def test_kept_columns_reach_the_labels_and_the_queues(result):
    assert keyed(result.labels, "text") == keyed(TASKS, "text")
    assert keyed(result.review(1), "link") == keyed(result.doubtful(1), "link") == keyed(TASKS[:1], "link")


def test_the_report_shows_the_item_as_text():
    html = sl.aggregate(VOTES, tasks=TASKS.assign(text="<b>an item</b>"), keep="text").report().html
    assert "&lt;b&gt;an item&lt;/b&gt;" in html


@pytest.mark.parametrize(
    ("kind", "first", "second"),
    [
        ("path", "animal > dog", "plant > oak"),
        ("text", "a small dog", "a tall dog"),
        ("spans", '[{"start": 0, "end": 4, "label": "x"}]', '[{"start": 9, "end": 12, "label": "x"}]'),
    ],
)
def test_the_loop_closes_for_paths_text_and_marks(tmp_path, kind, first, second):
    votes = pd.DataFrame({"task": [1, 1, 2, 2], "worker": list("abab"), "label": [first, second, first, first]})
    result = sl.aggregate(votes, kind=kind)
    assert list(result.next_votes(1)["task"]) == [1]
    assert result.training_set()["weight"].is_monotonic_increasing
    path = tmp_path / "review.csv"
    result.save_review(path)
    pd.read_csv(path).assign(correction=[second, None]).to_csv(path, index=False)
    assert list(corrected(path, votes, kind=kind)) == [1]


def test_columns_of_the_votes_can_be_kept_and_a_clashing_name_gives_way():
    votes = VOTES.merge(TASKS.rename(columns={"text": "confidence"}))
    assert keyed(sl.aggregate(votes, keep="confidence").labels, "task_confidence") == keyed(TASKS, "text")


def test_a_table_of_tasks_that_does_not_fit_is_pointed_out():
    with pytest.warns(sl.InputWarning) as caught:
        labels = sl.aggregate(VOTES, tasks=TASKS.iloc[[0, 0, 1]], keep="link").labels
    assert (len(labels), labels["link"].isna().sum()) == (4, 2)
    assert "no row for 2 tasks" in str(caught[0].message)
    assert "repeats a task in 1 row" in str(caught[1].message)
    with pytest.raises(sl.InputError, match="No task of the table of tasks has a vote"):
        sl.aggregate(VOTES, tasks=TASKS.assign(task=range(4)))


def test_the_most_doubtful_come_first_with_their_votes(result):
    doubtful = result.doubtful(2)
    assert list(doubtful["answers"]) == ["a: cat; b: dog", "a: cat; b: cat; c: dog"]
    assert list(doubtful["doubt"]) == pytest.approx([1 / 2, 1 / 3])
    checked = sl.aggregate(VOTES, corrections=pd.DataFrame({"task": ["=1+1"], "label": ["dog"]}))
    assert "=1+1" not in set(checked.doubtful()["task"])


def test_doubtful_labels_are_wrong_far_more_often_than_others():
    votes, truth = crowd(tasks=1000)
    result = sl.aggregate(votes)
    wrong_shares = [
        (table["label"] != table["task"].map(keyed(truth))).mean() for table in (result.doubtful(100), result.labels)
    ]
    assert wrong_shares[0] > 3 * wrong_shares[1]


def test_a_workbook_has_a_drop_down_keeps_text_as_text_and_comes_back(result, tmp_path):
    path = tmp_path / "review.xlsx"
    result.save_review(path)
    workbook = openpyxl.load_workbook(path)
    sheet = workbook["review"]
    assert [cell.value for cell in sheet[1]][:3] == ["task", "text", "link"]
    assert [cell.data_type for cell in sheet[2]][:2] == ["s", "s"]
    assert sheet["C2"].hyperlink.target == "https://example.org/0.png"
    (rule,) = sheet.data_validations.dataValidation
    assert (rule.formula1, str(rule.sqref)) == ("choices!$A$1:$A$2", "I2:I5")
    assert [cell.value for cell in workbook["choices"]["A"]] == ["cat", "dog"]

    sheet["I2"], sheet["I3"] = "dog", "Dog "
    workbook.save(path)
    assert corrected(path) == {"=1+1": "dog", "007": "dog"}
    with pytest.raises(sl.InputError, match="may hold an expert's answers"):
        result.save_review(path)


@pytest.mark.parametrize("separator", [",", ";"])
def test_a_csv_file_comes_back(result, tmp_path, separator):
    path = tmp_path / "review.csv"
    result.save_review(path, 3)
    sheet = pd.read_csv(path, dtype=str, encoding="utf-8-sig")
    assert sheet["text"][0].startswith("'=")
    sheet.assign(correction=["DOG", "dog", None]).to_csv(path, index=False, sep=separator)
    assert corrected(path) == {"=1+1": "dog", "007": "dog"}


def test_label_studio_tasks_come_back_in_its_full_and_its_short_format(result, tmp_path):
    path, interface = result.save_review(tmp_path / "review.json", 3)
    tasks = json.loads((tmp_path / "review.json").read_text(encoding="utf-8"))
    view = ElementTree.parse(interface).getroot()
    assert [tag.tag for tag in view] == ["Text", "Image", "Text", "Choices"]
    assert all(tag.get("value")[1:] in task["data"] for tag in view for task in tasks)

    def annotation(choice, day, **more):
        answer = {"from_name": "correction", "type": "choices", "value": {"choices": [choice]}}
        return {"result": [answer], "updated_at": f"2026-01-0{day}T10:00:00Z", **more}

    answers = [[annotation("dog", 2), annotation("cat", 1)], [annotation("dog", 1, was_cancelled=True)], []]
    full = [task | {"id": number, "annotations": answers[number]} for number, task in enumerate(tasks)]
    for export in (full, [tasks[0]["data"] | {"id": 1, "annotator": 1, "correction": "dog"}]):
        (tmp_path / "review.json").write_text(json.dumps(export))
        assert corrected(path) == {"=1+1": "dog"}


@pytest.mark.parametrize(
    ("kind", "answers", "typed", "expected"),
    [
        ("multi", [["a"], ["a", "b"], ["b"], ["b"]], "a|b", ["a", "b"]),
        ("numeric", [1.0, 9.0, 4.0, 4.5], "2,5", 2.5),
        ("ordinal", [1, 5, 3, 3], "3", 3),
    ],
)
def test_other_kinds_come_back_and_an_empty_cell_corrects_nothing(tmp_path, kind, answers, typed, expected):
    votes = pd.DataFrame({"task": [1, 1, 2, 2], "worker": list("abab"), "label": answers})
    path = tmp_path / "review.csv"
    sl.aggregate(votes, kind=kind).save_review(path)
    pd.read_csv(path).assign(correction=[typed, None]).to_csv(path, index=False)
    ((task, label),) = corrected(path, votes, kind=kind).items()
    assert (task, list(label) if kind == "multi" else label) == (1, expected)


def test_each_question_has_its_own_drop_down(tmp_path):
    votes = pd.DataFrame({"task": 1, "worker": ["a", "b"], "size": ["big", "small"], "hue": ["red", "blue"]})
    path = tmp_path / "review.xlsx"
    sl.aggregate(votes, label_col=["size", "hue"]).save_review(path)
    workbook = openpyxl.load_workbook(path)
    sheet = workbook["review"]
    assert len(sheet.data_validations.dataValidation) == 2
    assert sheet["B2"].value == "hue"
    sheet.cell(2, sheet.max_column, "red")
    workbook.save(path)
    labels = sl.aggregate(votes, label_col=["size", "hue"], corrections=path).labels
    assert keyed(labels, "corrected", "question") == {"hue": True, "size": False}


def test_a_review_may_gain_a_column_of_notes_but_is_refused_as_gold(result, tmp_path):
    result.save_review(tmp_path / "review.csv")
    review = pd.read_csv(tmp_path / "review.csv", dtype=str)
    review = review.assign(correction=review["label"], notes=None, label_was_right="yes")
    review.to_csv(tmp_path / "review.csv", index=False)
    assert sl.aggregate(VOTES, corrections=tmp_path / "review.csv").labels["corrected"].all()
    with pytest.raises(sl.InputError, match=r"no random sample.*--corrections"):
        sl.estimate_rates(VOTES, review)
