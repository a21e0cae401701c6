"""Spans, boxes, text and paths from the platforms' exports, and back."""

import json
import zipfile

import pandas as pd
import pytest

import spark_lax as sl
from tests.frames import keyed, records
from tests.io.files import ON_BOTH_ENGINES

TEXT = "  Acme opened in Oslo"
SIZE = {"original_width": 200, "original_height": 100, "image_rotation": 0}


def labels_of(path, kind, format=None, session=None, **reading):
    votes = sl.read_votes(*([session] if session else []), path, format, kind=kind, **reading)
    result = sl.aggregate(votes, kind=kind, method="majority")
    labels = keyed(result.labels)
    if kind in ("spans", "boxes"):
        labels = {task: [tuple(mark.values())[:-3] for mark in marks] for task, marks in labels.items()}
    return labels, result


def write(path, *documents):
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(text if isinstance(text, str) else json.dumps(text) for text in documents))
    return path


def region(type, value, id="a", control="tag", **more):
    return {"id": id, "from_name": control, "to_name": "item", "type": type, "value": value, "origin": "manual", **more}


def car(**place):
    return region("rectanglelabels", place | {"rectanglelabels": ["car"]}, **SIZE)


def label_studio(tmp_path, results_by_worker, flat):
    """The full JSON, or the CSV, in which a cell has the values of one control."""
    annotations = [
        {"id": worker, "completed_by": worker, "result": results, "was_cancelled": False, "lead_time": 3.5}
        for worker, results in enumerate(results_by_worker, 1)
    ]
    if not flat:
        return write(tmp_path / "project.json", [{"id": 7, "data": {"item": TEXT, "n": 3}, "annotations": annotations}])
    rows = []
    for worker, results in enumerate(results_by_worker, 1):
        values = [result["value"] | {key: result[key] for key in SIZE if key in result} for result in results]
        is_plain = len(values) == 1 and isinstance(values[0].get("text"), list) and len(values[0]["text"]) == 1
        cell = values[0]["text"][0] if is_plain else json.dumps(values) if values else None
        item = "/data/upload/1/0a1b2c3d-a.wav"
        rows.append({"id": 7, "annotator": worker, "annotation_id": worker, "lead_time": 1, "item": item, "tag": cell})
    pd.DataFrame(rows).to_csv(tmp_path / "project.csv", index=False)
    return tmp_path / "project.csv"


ACME = region("labels", {"start": 2, "end": 6, "text": "Acme", "labels": ["ORG"]})
OSLO = region("labels", {"start": 17, "end": 21, "text": "Oslo", "labels": ["LOC"]}, "b")
CAR = car(x=10, y=20, width=30, height=40, rotation=0)
# The same place, as a rectangle of 40 by 60 pixels that is turned a quarter about its corner at (80, 20).
TURNED = car(x=40, y=20, width=20, height=60, rotation=90)
LABEL_STUDIO = {
    "spans": ([[ACME, OSLO], [ACME], []], [(2, 6, "ORG")]),
    "boxes": ([[], [CAR], [TURNED]], [(20, 20, 60, 40, "car")]),
    "text": ([[region("textarea", {"text": [text]})] for text in ("A b, c.", "A x c.", "y b, c")], "A b, c."),
    "path": ([[region("taxonomy", {"taxonomy": [["Pet", name]]})] for name in ("Dog", "Cat", "Cod")], "Pet"),
}


@pytest.mark.parametrize("flat", [False, True])
@pytest.mark.parametrize("kind", LABEL_STUDIO)
def test_label_studio(tmp_path, kind, flat):
    results, expected = LABEL_STUDIO[kind]
    labels, result = labels_of(label_studio(tmp_path, results, flat), kind)
    assert labels == {"7": expected}
    assert result.summary["votes_counted"] == 3


@ON_BOTH_ENGINES
@pytest.mark.parametrize("kind", ["spans", "boxes"])
def test_predictions_come_back_as_the_same_labels(session, tmp_path, kind):
    assert_round_trip(session, tmp_path, kind)


@pytest.mark.parametrize("kind", ["text", "path"])
def test_predictions_of_text_and_paths(tmp_path, kind):
    assert_round_trip(None, tmp_path, kind)


def assert_round_trip(session, tmp_path, kind):
    results, expected = LABEL_STUDIO[kind]
    _, result = labels_of(label_studio(tmp_path, results, flat=False), kind, session=session)
    sl.export_labels(result, tmp_path / "predictions.json", "label-studio")
    (task,) = json.loads((tmp_path / "predictions.json").read_text())
    (prediction,) = task["predictions"]
    assert task["data"] == {"item": TEXT, "n": 3}
    names = [(one["from_name"], one["to_name"], one["type"]) for one in prediction["result"]]
    assert names == [("tag", "item", results[1][0]["type"])]
    assert labels_of(label_studio(tmp_path, [prediction["result"]], flat=False), kind)[0] == {"7": expected}
    if kind == "boxes":
        assert prediction["result"][0]["value"] == CAR["value"]


def test_label_studio_controls_beside_the_marks(tmp_path):
    box = {key: CAR["value"][key] for key in ("x", "y", "width", "height")}
    results = [
        region("rectangle", box, control="frame", **SIZE),
        region("labels", box | {"labels": ["sign"]}, **SIZE),
        region("textarea", box | {"text": ["STOP"]}, control="reading", **SIZE),
        region("choices", {"choices": ["day"]}, "c", control="light"),
        {"from_id": "a", "to_id": "c", "type": "relation"},
    ]
    path = label_studio(tmp_path, [results], flat=False)
    assert labels_of(path, "boxes")[0] == {"7": [(20, 20, 60, 40, "sign")]}
    with pytest.raises(sl.InputError, match="no answer of the kind spans"):
        labels_of(path, "spans")


@pytest.mark.parametrize(
    ("kind", "faulty", "reason"),
    [
        ("boxes", region("rectanglelabels", CAR["value"]), "rectangle without the size of its image"),
        ("boxes", region("rectanglelabels", CAR["value"] | {"width": 0}, **SIZE), "box with no area"),
        (
            "spans",
            region(
                "paragraphlabels",
                {"start": "0", "end": "1", "startOffset": 3, "endOffset": 2, "paragraphlabels": ["ORG"]},
            ),
            "span within a paragraph or an element",
        ),
        ("text", region("textarea", {"text": ["one", "two"]}), "several texts"),
        ("path", region("taxonomy", {"taxonomy": [["a"], ["b"]]}), "several paths"),
    ],
)
def test_a_faulty_annotation_is_a_rejected_row(tmp_path, kind, faulty, reason):
    path = label_studio(tmp_path, [LABEL_STUDIO[kind][0][1], [faulty]], flat=False)
    assert labels_of(path, kind)[1].summary["rejected_by_reason"] == {reason: 1}


def test_doccano_spans_in_both_of_its_forms(tmp_path):
    example = {"id": 1, "text": TEXT, "Comments": []}
    entity = {"id": 5, "label": "ORG", "start_offset": 2, "end_offset": 6}
    write(tmp_path / "in" / "ann.jsonl", example | {"label": [[2, 6, "ORG"], [17, 21, "LOC"]]})
    write(tmp_path / "in" / "bob.jsonl", example | {"entities": [entity], "relations": []})
    write(tmp_path / "in" / "cho.jsonl", example | {"label": []})
    with pytest.raises(sl.InputError, match="--kind spans"):
        sl.read_votes(tmp_path / "in", "doccano")
    with pytest.raises(sl.InputError, match=r"--kind spans.*--format doccano"):
        sl.read_votes(write(tmp_path / "old.jsonl", {"id": 1, "text": TEXT, "label": [[2, 6, "ORG"]]}))
    assert labels_of(tmp_path / "in", "spans", "doccano")[0] == {"1": [(2, 6, "ORG")]}


def test_prodigy_spans(tmp_path):
    span = {"start": 2, "end": 6, "token_start": 1, "token_end": 1, "label": "ORG"}
    answers = [("accept", [span]), ("accept", [span]), ("accept", None), ("reject", []), ("ignore", [])]
    examples = [
        {"text": TEXT, "_input_hash": 11, "_task_hash": n, "_view_id": "ner_manual", "_annotator_id": f"set-{n}"}
        | {"answer": answer, "_timestamp": 1700000000, "tokens": [{"text": "Acme", "id": 1}]}
        | ({} if spans is None else {"spans": spans})
        for n, (answer, spans) in enumerate(answers)
    ]
    labels, result = labels_of(write(tmp_path / "set.jsonl", *examples), "spans")
    assert labels == {"11": [(2, 6, "ORG")]}
    assert result.summary["rejected_by_reason"] == {"rejected by the annotator": 1, "ignored": 1}
    with pytest.raises(sl.InputError, match="only accepted or rejected given spans"):
        labels_of(write(tmp_path / "set.jsonl", examples[0] | {"_view_id": "ner"}), "spans")


def coco(first_id, *boxes, **more):
    images = [
        {"id": first_id + n, "file_name": f"{name}.jpg", "width": 200, "height": 100} for n, name in enumerate("ab")
    ]
    annotations = [{"id": 1, "image_id": first_id, "category_id": first_id, "bbox": box, **more} for box in boxes]
    return {
        "licenses": [],
        "images": images,
        "annotations": annotations,
        "categories": [{"id": first_id, "name": "car"}],
    }


@ON_BOTH_ENGINES
def test_coco_in_and_out(session, tmp_path):
    write(tmp_path / "in" / "ann.json", coco(1, [20, 20, 60, 40], [150, 0, 9, 9]))
    write(tmp_path / "in" / "bob.json", json.dumps(coco(5, [30, 10, 40, 60], attributes={"rotation": 90}), indent=1))
    write(tmp_path / "in" / "cho.json", coco(9))
    expected = {"a.jpg": [(20, 20, 60, 40, "car")], "b.jpg": []}
    labels, result = labels_of(tmp_path / "in", "boxes", session=session)
    assert labels == expected
    sl.export_labels(result, tmp_path / "merged.json", "coco")
    written = json.loads((tmp_path / "merged.json").read_text())
    assert written["images"] == coco(1)["images"]
    assert [(box["area"], box["score"]) for box in written["annotations"]] == [(2400, 2 / 3)]
    assert labels_of(tmp_path / "merged.json", "boxes", "coco")[0] == expected


def cvat(shapes):
    return f"""<?xml version="1.0" encoding="utf-8"?>
        <annotations><version>1.1</version><meta><job><labels><label><name>car</name></label></labels></job></meta>
        <image id="0" name="a.jpg" width="200" height="100">{shapes}</image>
        <image id="1" name="b.jpg" width="200" height="100"></image></annotations>"""


@ON_BOTH_ENGINES
def test_cvat_as_xml_and_as_zip(session, tmp_path):
    box = '<box label="car" occluded="0" xtl="20.0" ytl="20" xbr="80" ybr="60"><attribute name="a">b</attribute></box>'
    write(tmp_path / "in" / "ann.xml", cvat(box + '<polygon label="car" points="1,1;2,2;3,1"/>'))
    write(tmp_path / "in" / "cho.xml", cvat('<box label="car" xtl="9" ytl="9" xbr="9" ybr="20"/>'))
    with zipfile.ZipFile(tmp_path / "in" / "bob.zip", "w") as archive:
        archive.writestr(
            "annotations.xml", cvat('<box label="car" xtl="30" ytl="10" xbr="70" ybr="70" rotation="90"/>')
        )
    labels, result = labels_of(tmp_path / "in", "boxes", "cvat", session)
    assert labels == {"a.jpg": [(20, 20, 60, 40, "car")], "b.jpg": []}
    assert [(row["worker"], row["reason"]) for row in records(result.rejected)] == [("cho", "box with no area")]


@pytest.mark.parametrize(
    ("format", "kind", "text", "message"),
    [
        ("cvat", "boxes", "<annotations><image", "is not CVAT's XML"),
        ("cvat", "boxes", '<annotations><track id="0"/></annotations>', "tracks of a video"),
        ("cvat", "single", cvat(""), "--kind boxes"),
        ("coco", "boxes", '[{"image_id": 1, "bbox": [1, 1, 2, 2]}]', "lists no images"),
        ("coco", "boxes", json.dumps(coco(1, [1, 1, 2, 2]) | {"categories": []}), "which it does not list"),
        ("bio", "spans", "Acme,B-ORG\n", "has no tag"),
    ],
)
def test_a_file_that_is_something_else_is_refused(tmp_path, format, kind, text, message):
    with pytest.raises(sl.InputError, match=message):
        sl.read_votes(write(tmp_path / "ann.txt", text), format, kind=kind)


def test_bio_files_are_matched_by_their_sentences(tmp_path):
    write(tmp_path / "in" / "ann.conll", "-DOCSTART- -X- O\n\nNew NNP B-LOC\nYork NNP I-LOC\nwon VBD O\n\n\nYes UH O\n")
    write(tmp_path / "in" / "bob.tsv", "Yes\tO\r\n\r\nNew\tB-LOC\r\nYork\tE-LOC\r\nwon\tS-big win\r\n\r\nYes\tO")
    assert labels_of(tmp_path / "in", "spans", "bio")[0] == {"New York won": [(0, 2, "LOC")], "Yes": [], "Yes (2)": []}


@pytest.mark.parametrize(
    "tags",
    ["I-A I-A B-A O I-B", "B-A,L-A,U-A,O,U-B", ["B-A", "E-A", "I-A", "O", "B-B"], "['B-A', 'I-A', 'B-A', 'O', 'B-B']"],
)
def test_tags_in_a_table(tags):
    result = sl.aggregate(pd.DataFrame({"task": [1], "worker": ["ann"], "label": [tags]}), kind="spans")
    assert [tuple(span.values())[:3] for span in result.labels["label"][0]] == [(0, 2, "A"), (2, 3, "A"), (4, 5, "B")]


def test_an_export_that_cannot_be_written_is_refused(tmp_path):
    votes = pd.DataFrame({"task": [1], "worker": ["ann"], "label": ['[[1, 1, 2, 2, "car"]]'], "url": ["a.jpg"]})
    result = sl.aggregate(votes, kind="boxes")
    with pytest.raises(sl.InputError, match="columns image_width and"), pytest.warns(sl.InputWarning, match="--keep"):
        sl.export_labels(result, tmp_path / "out.json", "label-studio")
    with pytest.raises(sl.InputError, match="takes the result of aggregate"):
        sl.export_labels(result.labels, tmp_path / "out.json")
    with pytest.raises(sl.InputError, match="cannot hold the kind single"):
        sl.export_labels(sl.aggregate(votes), tmp_path / "out.json", "coco")
    result = sl.aggregate(votes.assign(image_width=10, image_height=10), kind="boxes", keep=["url"])
    sl.export_labels(result, tmp_path / "out.json", "label-studio", to_name="photo")
    with pytest.raises(sl.InputError, match="already exists"):
        sl.export_labels(result, tmp_path / "out.json", "coco")
    (task,) = json.loads((tmp_path / "out.json").read_text())
    assert (task["data"], task["predictions"][0]["result"][0]["to_name"]) == ({"task": "1", "url": "a.jpg"}, "photo")


@pytest.mark.parametrize(
    ("kind", "answer"), [("spans", '[{"start": 0, "end": %d}]'), ("boxes", '[{"width": %d}]'), ("text", "It was %d pm")]
)
def test_a_plain_table_without_its_kind_is_told_of_it(kind, answer):
    votes = pd.DataFrame({"task": range(40), "worker": "ann", "label": [answer % n for n in range(40)]})
    with pytest.raises(sl.InputError, match=f"--kind {kind}"):
        sl.aggregate(votes)


def test_prodigy_boxes_keep_their_image_for_coco(tmp_path):
    box = {"label": "car", "x": 20, "y": 20, "width": 60, "height": 40, "type": "rect", "center": [50, 40]}
    example = {"image": "data:image/png;base64,AAAA", "meta": {"file": "a.png"}, "width": 200, "height": 100}
    example |= {"_input_hash": 1, "_task_hash": 2, "_view_id": "image_manual", "_annotator_id": "set-ann"}
    labels, result = labels_of(write(tmp_path / "set.jsonl", example | {"spans": [box], "answer": "accept"}), "boxes")
    assert labels == {"1": [(20, 20, 60, 40, "car")]}
    sl.export_labels(result, tmp_path / "merged.json", "coco")
    images = json.loads((tmp_path / "merged.json").read_text())["images"]
    assert images == [{"id": 1, "file_name": "a.png", "width": 200, "height": 100}]


def test_doccano_boxes_keep_their_file_name_for_coco(tmp_path):
    box = {"uuid": "0a1b", "x": 20.0, "y": 20.0, "width": 60.0, "height": 40.0, "label": "car"}
    write(tmp_path / "in" / "ann.jsonl", {"id": 3, "filename": "a.png", "bbox": [box], "Comments": []})
    sl.export_labels(labels_of(tmp_path / "in", "boxes", "doccano")[1], tmp_path / "merged.json", "coco")
    assert labels_of(tmp_path / "merged.json", "boxes", "coco")[0] == {"a.png": [(20, 20, 60, 40, "car")]}


def test_the_command_exports_and_never_replaces_its_input(cli, tmp_path):
    project = label_studio(tmp_path, LABEL_STUDIO["boxes"][0], flat=False)
    command = ["aggregate", project, "--kind", "boxes", "--export-format", "coco"]
    assert cli(*command, "--export-file", tmp_path / "merged.json")[0] == 0
    assert labels_of(tmp_path / "merged.json", "boxes")[0] == {"7": [(20, 20, 60, 40, "car")]}
    assert "already exists" in cli(*command, "--export-file", tmp_path / "merged.json")[2]
    assert "also an input" in cli(*command, "--export-file", project, "--overwrite")[2]
    assert "needs --export-file" in cli(*command, "-o", tmp_path / "out")[2]


def test_spans_of_tokens_go_to_label_studio_in_characters(tmp_path):
    write(tmp_path / "in" / "ann.conll", "# sent_id = 1\n# O\nNew B-LOC\nYork I-LOC\n")
    sl.export_labels(labels_of(tmp_path / "in", "spans", "bio")[1], tmp_path / "out.json")
    (task,) = json.loads((tmp_path / "out.json").read_text())
    span = task["predictions"][0]["result"][0]["value"]
    assert task["data"]["text"][span["start"] : span["end"]] == "New York"


def test_spans_of_tokens_beside_a_text_from_the_table_of_tasks_get_a_warning(tmp_path):
    votes = pd.DataFrame({"task": [1], "worker": ["ann"], "label": ["O B-LOC I-LOC"]})
    items = pd.DataFrame({"task": [1], "text": ["Visit New York"]})
    with pytest.warns(sl.InputWarning, match="seem to count tokens"):
        sl.export_labels(sl.aggregate(votes, kind="spans", tasks=items, keep=["text"]), tmp_path / "out.json")


def test_an_annotation_that_is_cancelled_later_leaves_a_store(tmp_path):
    export = label_studio(tmp_path, [[ACME], [ACME, OSLO], [OSLO]], flat=False)
    store = sl.LabelStore(tmp_path / "store", kind="spans")
    store.update(sl.read_votes(export, kind="spans"), "monday")
    (task,) = json.loads(export.read_text())
    task["annotations"][2] |= {"was_cancelled": True, "result": []}
    summary = store.update(sl.read_votes(write(export, [task]), kind="spans"), "tuesday")
    assert (summary["votes_withdrawn"], summary["store_votes"]) == (1, 2)
