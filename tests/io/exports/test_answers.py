"""Exports whose answers are not one worker's classes for the whole task."""

import json

import pytest

import spark_lax as sl
from tests.frames import triples
from tests.io.files import ON_BOTH_ENGINES, majority, save_json, save_rows, save_text

SPAN = {"start": 0, "end": 4, "text": "Acme"}
BOX = {"x": 1.5, "y": 2, "width": 9, "height": 9}


def label_studio(*results):
    return [{"id": 1, "data": {"text": "Acme"}, "annotations": [{"completed_by": 1, "result": list(results)}]}]


def flat(answer):
    return [["id", "annotator", "annotation_id", "label"], [1, 1, 1, json.dumps(answer)]]


MARKED = {
    "doccano": [
        [{"id": 0, "text": "Acme", "label": [[0, 4, "ORG"]]}],
        [
            {
                "id": 0,
                "text": "Acme",
                "entities": [{"label": "ORG", "start_offset": 0, "end_offset": 4}],
                "relations": [],
            }
        ],
        [{"id": 0, "filename": "a.png", "bbox": [[1, 2, 9, 9]]}],
    ],
    "label-studio": [
        label_studio({"from_name": "ent", "value": SPAN | {"labels": ["ORG"]}}),
        label_studio({"from_name": "keep", "value": SPAN | {"choices": ["yes"]}}),
        label_studio({"from_name": "box", "value": BOX | {"rectanglelabels": ["car"]}}),
        label_studio({"from_name": "shape", "value": {"points": [[1, 2], [3, 4]], "polygonlabels": ["car"]}}),
        [{"id": 1, "annotator": 1, "label": [SPAN | {"labels": ["ORG"]}]}],
    ],
    "prodigy": [[{"_task_hash": 1, "_session_id": "a", "_view_id": "ner_manual", "spans": [SPAN], "answer": "accept"}]],
}


@pytest.mark.parametrize("kind", ["single", "multi"])
@pytest.mark.parametrize(("format", "records"), [(name, each) for name, all in MARKED.items() for each in all])
def test_spans_and_regions_are_refused(tmp_path, format, records, kind):
    with pytest.raises(sl.InputError, match="are spans or regions") as raised:
        sl.read_votes(save_json(tmp_path, records, "ann.jsonl"), format, kind=kind)
    assert "multi" not in str(raised.value).replace(str(tmp_path), "")


@ON_BOTH_ENGINES
def test_marks_in_a_cell_of_csv_are_refused(session, tmp_path):
    with pytest.raises(sl.InputError, match="The answers in 'label' are spans or regions"):
        sl.read_votes(session, save_rows(tmp_path, flat([BOX | {"labels": ["car"]}])), "label-studio", kind="multi")


def test_a_question_about_the_whole_task_is_read_beside_regions(tmp_path):
    regions = {"from_name": "keep", "value": SPAN | {"choices": ["yes"]}}
    path = save_json(tmp_path, label_studio(regions, {"from_name": "tone", "value": {"choices": ["calm"]}}))
    assert triples(sl.read_votes(path, "label-studio")) == [("1", "1", "calm")]
    with pytest.raises(sl.InputError, match="'keep' are spans or regions"):
        sl.read_votes(path, "label-studio", label_col="keep")
    path = save_json(tmp_path, [{"id": 1, "cats": ["ask"], "entities": [[0, 4, "ORG"]]}], "ann.jsonl")
    assert triples(sl.read_votes(path, "doccano")) == [("1", "ann", "ask")]


def test_options_that_are_called_x_and_y_are_no_place(tmp_path):
    assert triples(sl.read_votes(save_rows(tmp_path, flat({"x": True, "y": False})), "label-studio"))[0][2] == "x"


@pytest.mark.parametrize("kind", ["single", "multi"])
def test_doccanos_shared_export_is_read_as_lists(tmp_path, kind):
    lists = [["pos", "pos", "neg"], ["neg"], ["pos", "neg", "neg"]]
    as_json = save_json(
        tmp_path, [{"id": at, "text": "a", "label": each} for at, each in enumerate(lists)], "all.jsonl"
    )
    as_csv = save_rows(
        tmp_path, [["id", "text", "label"], *([at, "a", "#".join(each)] for at, each in enumerate(lists))]
    )
    for path in (as_json, as_csv):
        with pytest.raises(sl.InputError, match=r"shared export.*--format lists"):
            sl.read_votes(path, "doccano", kind=kind)
        assert list(majority(sl.read_votes(path, "lists")).values()) == ["pos", "neg", "neg"]


def test_a_shared_export_without_repeats_gets_a_warning(tmp_path):
    with pytest.warns(sl.InputWarning, match="shared export"):
        sl.read_votes(save_text(tmp_path, '{"id": 1, "label": ["pos", "neg"]}', "all.jsonl"), "doccano")


@pytest.mark.parametrize("kind", ["single", "multi"])
def test_prodigy_without_annotators(tmp_path, kind):
    for worker in ("ann", "bob"):
        save_json(tmp_path, [{"_task_hash": 1, "answer": "accept", "_session_id": None}], f"{worker}.jsonl")
    with pytest.raises(sl.InputError, match="--worker-from-file"):
        sl.read_votes(tmp_path, "prodigy", kind=kind)
    assert set(sl.read_votes(tmp_path, "prodigy", worker_from_file=True)["worker"]) == {"ann", "bob"}
