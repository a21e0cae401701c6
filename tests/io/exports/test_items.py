"""A project for each worker, in which the platform numbers the tasks afresh."""

import pandas as pd
import pytest

import spark_lax as sl
from tests.io.files import notes_of, save_json, tallies

ANIMALS = ["dog", "cat", "dog", "fox", "cat"]
# For each worker: the first id, and the order in which the pictures were uploaded.
PROJECTS = {"ann": (1, [0, 1, 2, 3, 4]), "bob": (1, [4, 3, 2, 1, 0]), "cy": (101, [0, 1, 2, 3, 4])}
BY_PICTURE = {f"pic-{at}.jpg": {animal: 3} for at, animal in enumerate(ANIMALS)}


def save_projects(folder, style, projects=PROJECTS, same_annotator=True):
    for project, (worker, (first, order)) in enumerate(projects.items(), 1):
        rows = []
        for task, picture in enumerate(order, first):
            data = {"image": f"/data/upload/{project}/{project}a{task:06x}-pic-{picture}.jpg"}
            annotator = 1 if same_annotator else project
            result = [{"from_name": "animal", "value": {"choices": [ANIMALS[picture]]}}]
            nested = {"id": task, "data": data, "annotations": [{"completed_by": annotator, "result": result}]}
            flat = {"id": task, "annotator": annotator, "annotation_id": task, "animal": ANIMALS[picture]} | data
            rows.append(nested if style == "json" else flat)
        if style == "csv":
            pd.DataFrame(rows).to_csv(folder / f"{worker}.csv", index=False)
        else:
            save_json(folder, rows, f"{worker}.json")
    return folder


@pytest.mark.parametrize("style", ["json", "json-min", "csv"])
def test_tasks_are_matched_on_what_they_show(tmp_path, style):
    votes = sl.read_votes(save_projects(tmp_path, style), "label-studio", worker_from_file=True)
    assert tallies(votes) == BY_PICTURE
    assert "image' for the task, because 'id' means other items in each file" in notes_of(votes)


@pytest.mark.slow
def test_on_spark(spark, tmp_path):
    votes = sl.read_votes(spark, save_projects(tmp_path, "json"), "label-studio", worker_from_file=True)
    assert tallies(votes) == BY_PICTURE


def test_ids_that_agree_stay_the_tasks(tmp_path):
    folder = save_projects(tmp_path, "json", {"ann": PROJECTS["ann"], "bob": PROJECTS["ann"]})
    assert set(sl.read_votes(folder, "label-studio", worker_from_file=True)["task"]) == set("12345")


def test_workers_who_shared_out_the_items_are_not_merged(tmp_path):
    folder = save_projects(tmp_path, "csv", {"ann": (1, [0, 1]), "bob": (1, [2, 3])})
    assert sl.read_votes(folder, "label-studio", worker_from_file=True)["task"].nunique() == 4


def test_projects_with_one_annotator_id_need_the_files_names(tmp_path):
    with pytest.raises(sl.InputError, match=r"different projects.*--worker-from-file"):
        sl.read_votes(save_projects(tmp_path, "csv"), "label-studio")


def test_projects_on_one_server_get_a_warning_whose_advice_works(tmp_path):
    projects = {name: (10 * at, order) for at, (name, (_, order)) in enumerate(PROJECTS.items())}
    folder = save_projects(tmp_path, "json", projects, same_annotator=False)
    with pytest.warns(sl.InputWarning, match=r"different projects.*--task-col data\.image"):
        sl.read_votes(folder, "label-studio")
    assert tallies(sl.read_votes(folder, "label-studio", task_col="data.image")) == BY_PICTURE


def test_a_task_of_two_columns(tmp_path):
    pairs = [(prompt, system) for prompt in "pq" for system in "ST"]
    for worker, order in (("ann", pairs), ("bob", pairs[::-1])):
        tasks = [
            {
                "id": at,
                "data": {"prompt": prompt, "system": system},
                "annotations": [{"result": [{"from_name": "ok", "value": {"choices": [system]}}]}],
            }
            for at, (prompt, system) in enumerate(order)
        ]
        save_json(tmp_path, tasks, f"{worker}.json")
    votes = sl.read_votes(tmp_path, "label-studio", worker_from_file=True)
    assert tallies(votes) == {f'["{prompt}","{system}"]': {system: 2} for prompt, system in pairs}


def test_doccano_projects_are_matched_on_the_text(tmp_path):
    for worker, (first, order) in PROJECTS.items():
        rows = [{"id": task, "text": f"pic-{at}.jpg", "label": [ANIMALS[at]]} for task, at in enumerate(order, first)]
        save_json(tmp_path, rows, f"{worker}.jsonl")
    assert tallies(sl.read_votes(tmp_path, "doccano")) == BY_PICTURE
