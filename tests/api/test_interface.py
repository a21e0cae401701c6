"""The public interface as a whole: it is documented, its examples run, and its types tell the truth."""

import doctest
import inspect
import os
import re
import subprocess
import sys
import typing

import pandas as pd
import pytest

import spark_lax as sl
from spark_lax.api import arguments
from spark_lax.cli.options import OPTIONS
from spark_lax.kinds.registry import KINDS, kind_settings
from spark_lax.methods.base import AUTO, setting_names
from tests.frames import crowd, pandas_votes
from tests.sessions import ROOT


def public_objects():
    """By name: every exported function and class, the classes' own methods and properties, and the charts."""
    exported = {name: getattr(sl, name) for name in sl.__all__}
    exported |= {f"charts.{name}": getattr(sl.charts, name) for name in sl.charts.__all__}
    objects = {name: value for name, value in exported.items() if inspect.isclass(value) or inspect.isfunction(value)}
    for name, owner in list(objects.items()):
        for member_name, member in inspect.getmembers(owner) if inspect.isclass(owner) else ():
            member = getattr(member, "fget", None) or getattr(member, "func", member)
            is_ours = inspect.isfunction(member) and member.__module__.startswith("spark_lax")
            if is_ours and not member_name.startswith("_"):
                objects[f"{name}.{member_name}"] = member
    return objects


def arguments_of(function):
    return [name for name in inspect.signature(function).parameters if name != "self"]


PUBLIC = public_objects()
FUNCTIONS = [name for name, value in PUBLIC.items() if inspect.isfunction(value) and arguments_of(value)]


def test_everything_public_has_a_docstring():
    assert [name for name, value in PUBLIC.items() if not value.__doc__] == []


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_describes_every_argument_and_has_an_example(name):
    text = inspect.getdoc(PUBLIC[name])
    described = re.findall(r"^    \**(\w+): \S", text.partition("Args:\n")[2].partition("\n\n")[0], re.MULTILINE)
    assert set(described) == set(arguments_of(PUBLIC[name]))
    assert ">>> " in text.partition("Examples:\n")[2]


@pytest.mark.parametrize("name", [name for name, value in PUBLIC.items() if ">>> " in (value.__doc__ or "")])
def test_an_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {"sl": sl, "pd": pd, "os": os}, name, None, 0)
    failures = []
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert not runner.run(example, out=failures.append).failed, "".join(failures)


def test_the_typed_choices_are_those_of_the_registries():
    methods = [method for kind in KINDS.values() for method in kind.methods]
    assert set(typing.get_args(arguments.KindName)) == set(KINDS)
    assert set(typing.get_args(arguments.MethodName)) == {AUTO, *(method.name for method in methods)}
    settings = {name for method in methods for name in setting_names(method)} | set(kind_settings())
    keywords = set(arguments_of(sl.aggregate)) - {"votes", "settings"}
    assert set(arguments.AggregateArguments.__annotations__) == keywords | settings


def test_every_keyword_of_aggregate_is_a_flag():
    flags = {option.name for option in OPTIONS if "aggregate" in option.commands}
    assert set(arguments.AggregateArguments.__annotations__) - flags == set()


@pytest.mark.parametrize("options", [{}, {"kind": "multi"}, {"kind": "numeric"}, {"question_col": "group"}])
def test_the_typed_summary_has_every_key_that_a_run_gives(options, tmp_path):
    votes, truth = (table.assign(label=table["label"].str[1:]) for table in crowd())
    truth["group"] = ["g0", "g1"] * 100
    summary = sl.aggregate(votes, **options).save(tmp_path / "out", truth=truth, report=False)
    assert sl.Summary.__required_keys__ <= summary.keys() <= sl.Summary.__annotations__.keys()
    assert summary["evaluation"].keys() <= sl.Scores.__annotations__.keys()


@pytest.mark.parametrize(
    ("options", "unused"),
    [
        ({"positive": 1}, "positive"),
        ({"scratch": "somewhere"}, "scratch"),
        ({"label_col": ["label"], "question_col": "worker"}, "question_col"),
        ({"kind": "numeric", "method": "la-twopass"}, "method"),
        ({"kind": "numeric", "calibrate": False}, "calibrate"),
        ({"kind": "numeric", "decimal": ","}, "decimal"),
        ({"kind": "ordinal", "decimal": ",", "order": [1, 2]}, "decimal"),
        ({"kind": "multi", "label_separator": ";"}, "label_separator"),
    ],
)
def test_an_argument_without_effect_gets_a_warning(options, unused):
    votes = pandas_votes("t a:1 b:1; u a:2 b:1").astype({"label": int})
    with pytest.warns(sl.ArgumentWarning, match=f"^{unused}= .* has no effect, because") as caught:
        result = sl.aggregate(votes, **options)
    assert {str(warning.message) for warning in caught} <= set(result.summary["warnings"])


def test_predict_and_evaluate_warn_of_arguments_without_effect():
    votes, truth = crowd()
    result = sl.aggregate(votes)
    with pytest.warns(sl.ArgumentWarning, match="question_col= .* was fitted on one question"):
        result.model.predict(votes, question_col="group")
    with pytest.warns(sl.ArgumentWarning, match="kind= .* knows its own kind"):
        sl.evaluate(result, truth, kind="numeric")


PROGRAM = """
import pandas as pd
import spark_lax as sl

result = sl.aggregate(pd.read_csv("votes.csv"), method="la-confusion", confusion_strength=5)
tasks: int = result.summary["tasks"]
accuracy: float = sl.evaluate(result, pd.read_csv("truth.csv"))["accuracy"]
confidence, share = result.threshold(0.9)
sl.aggregate(result.rejected, prior=sl.load_model("model"))
result.lables  # wrong
result.summary["taks"]  # wrong
result.model.predict(result.labels, worker_column="w")  # wrong
sl.aggregate(result.labels, method="dawid_skene")  # wrong
sl.aggregate(result.labels, alhpa=3)  # wrong
sl.fair_crowd(result, epsilon=0.1, criterion="equal")  # wrong
sl.rank(result.labels).itmes  # wrong
sl.agreement(result.labels).summary["alhpa"]  # wrong
sl.LabelStore("store").histroy  # wrong
"""


@pytest.mark.slow
def test_mypy_catches_a_users_slips(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", "--ignore-missing-imports", "--config-file=", tmp_path / "program.py"]
    output = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False).stdout
    flagged = {int(line) for line in re.findall(r"program\.py:(\d+): error", output)}
    assert flagged == {number for number, line in enumerate(PROGRAM.splitlines(), 1) if line.endswith("# wrong")}, (
        output
    )
