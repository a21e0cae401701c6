"""Rules that the releases wrote still give the labels that they gave then.

In each version's folder `rules`, `tasks.jsonl` has the tasks that the rules were fitted on, and for each rule the fair
labels of that release. Version 1 was written by the commit f4286d0, and version 2 by 3243d0a.
"""

import json

import pandas as pd
import pytest

import spark_lax as sl
from tests.sessions import ROOT

RULES = [(1, "parity"), (2, "parity"), (2, "opportunity"), (2, "odds"), (2, "all-classes")]


@pytest.mark.portable
@pytest.mark.parametrize(("version", "criterion"), RULES)
def test_a_released_rule_gives_its_labels_again(version, criterion):
    folder = ROOT / "tests" / "fixtures" / "formats" / str(version) / "rules"
    tasks = pd.DataFrame(map(json.loads, (folder / "tasks.jsonl").read_text().splitlines()))
    rule = sl.load_rule(folder / f"{criterion}.json")
    fair = rule.apply(tasks[["task", "label", "group", "probabilities"]])
    assert rule.criterion == criterion
    assert fair["flipped"].any()
    assert fair["label"].tolist() == tasks[criterion].tolist()
