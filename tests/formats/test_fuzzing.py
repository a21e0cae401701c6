"""Damaged manifests end in a result or an InputError."""

import json
import shutil

import pytest

import spark_lax as sl
from tests.frames import frame
from tests.fuzzing import mutated_json, survives
from tests.sessions import ROOT
from tests.store.stores import store_at

FORMATS = ROOT / "tests" / "fixtures" / "formats"
VOTES = frame(None, [("t1", "a", "x", "g"), ("t1", "c", "y", "g"), ("t9", "b", "y", "h")], "task, worker, label, group")


def use_model(folder):
    sl.load_model(folder).predict(VOTES)


def use_rule(folder):
    sl.load_rule(folder / "rule.json").apply(sl.aggregate(VOTES, group_col="group").labels)


def use_store(folder):
    store = store_at(folder)
    _ = store.history, store.labels, store.workers, store.report().findings
    store.update(VOTES, "new")
    store.clean_up(keep=1)


def use_stage(folder):
    from spark_lax.formats.stage import read_stage

    read_stage(sl.api.model.engine_for(None).locate(folder))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fixture", "file", "use", "rounds"),
    [
        ("1/model-la-twopass", "manifest.json", use_model, 100),
        ("1/model-bayes", "manifest.json", use_model, 150),
        ("1", "rule.json", use_rule, 80),
        ("1/pipeline/stages", "*/metadata/part-00000", use_stage, 30),
        ("1/store", "attempts/*/manifest.json", use_store, 80),
        ("2/store", "attempts/*/manifest.json", use_store, 40),
        ("3/store", "attempts/*/manifest.json", use_store, 40),
    ],
)
def test_a_damaged_manifest(tmp_path, fixture, file, use, rounds):
    def attempt(random, folder):
        shutil.copytree(FORMATS / fixture, folder, ignore=shutil.ignore_patterns("store", "pipeline", "model-*"))
        target = random.choice(sorted(folder.glob(file))[-2:])
        target.write_text(json.dumps(mutated_json(random, json.loads(target.read_text()))))
        use(target.parent.parent if use is use_stage else folder)

    survives(attempt, tmp_path, rounds)
