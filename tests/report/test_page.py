import datetime

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import spark_lax as sl
from spark_lax.wording import input_name
from tests.frames import crowd, frame
from tests.report.browser import opened

ODD = {"c0": "<script>alert(1)</script>", "c1": "$x^2$ 猫", "c2": "</text><img src=x>\x00"}


@pytest.fixture(scope="module")
def report():
    votes = crowd(tasks=400, per_task=8)[0].replace({"g0": "<b>&", "w0": "<i>{{7*7}}</i>" * 9, **ODD})
    votes.loc[votes["worker"].str.startswith("<i>"), "label"] = ODD["c0"]
    votes.loc[:3, "label"] = None
    with sl.aggregate(votes, group_col="group") as result:
        return result.report(sl.fair_crowd(result, epsilon=0.02, positive=ODD["c1"])).titled(
            "<b>" * 60, source="<i>" * 60
        )


def test_the_findings_are_in_plain_words(report):
    findings = " ".join(report.findings)
    for words in ("1 of 12 workers should be reviewed", "4 rows (0.1%) did not count", "Fairness changed"):
        assert words in findings
    assert "<script>" not in report._repr_html_()


@pytest.mark.parametrize("width", [1280, 375])
def test_in_a_browser_text_stays_text_and_nothing_overflows(report, tmp_path, width):
    with opened(report, tmp_path, width) as (page, requests):
        assert len(requests) == 1
        assert page.locator("script, img, b, i").count() == 0
        assert page.locator("svg").count() == 7
        assert (page.inner_text("h1"), page.inner_text("time")) == (report.title, str(report.date))
        assert ODD["c1"] in page.locator("svg text").all_text_contents()
        assert "<i>{{7*7}}</i>" in page.inner_text("main")
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_chart_draws_on_the_given_axes(report):
    ax = Figure().subplots()
    assert sl.charts.confidence(report, ax) is ax
    assert sum(bar.get_height() for bar in ax.patches) == 400
    with pytest.raises(sl.InputError, match="Only a label store has a trend"):
        sl.charts.trend(report)


def test_the_page_stays_small_with_many_classes_workers_and_long_ids():
    rows = [("t" * 5000 + str(at // 4), "w" * 2000 + str(at % 900), f"class {at // 4 % 300}") for at in range(2400)]
    with sl.aggregate(frame(None, rows)) as result:
        assert len(result._repr_html_().encode()) < 500_000


def test_every_result_shows_itself_in_a_notebook():
    result = sl.aggregate(crowd()[0].replace({"g0": "<b>&"}), group_col="group")
    options = {"group_col": "group", "positive": "c1"}
    assert "Label report" in result._repr_html_()
    for shown in (sl.fair_crowd(result.labels, epsilon=0.02, **options), sl.audit(result.labels, **options)):
        assert "&lt;b&gt;&amp;" in shown._repr_html_()
        assert len(repr(shown)) < 100


def test_an_audit_speaks_of_the_truth_only_when_it_has_one():
    labels = sl.aggregate(crowd()[0], group_col="group").labels
    options = {"group_col": "group", "positive": "c1"}
    assert "against the truth" in sl.audit(labels, truth=labels[["task", "label"]], **options).report().html
    assert "against the truth" not in sl.audit(labels, **options).report().html


def card_of(report, title):
    return next(card for _, cards in report.sections for card in cards if card.title == title)


def test_what_asks_for_action_comes_first_and_the_advice_is_to_stop_asking(report):
    tones = [finding.tone for finding in report.opening]
    assert tones == sorted(tones, key=lambda tone: tone != "act")
    flagged = next(finding for finding in report.opening if "should be reviewed" in finding.headline)
    assert (flagged.tone, "Stop asking them" in flagged.detail) == ("act", True)
    assert "exclude" not in report.html


def test_a_warning_comes_before_everything_else():
    votes = crowd()[0].replace({"w1": "W2"})
    result = sl.aggregate(votes)
    assert result.report().findings[0] == f"Warning. {result.summary['warnings'][0]}"


def test_a_few_tasks_raise_no_alarm_about_agreement():
    findings = sl.aggregate(frame(None, "t a:x b:y; u a:y b:x; v a:x b:y")).report().findings
    assert any(finding.startswith("Agreement cannot be judged from 3 tasks.") for finding in findings)


def test_every_report_names_its_input_and_date(cli, tmp_path):
    votes = crowd(tasks=60)[0]
    votes.to_csv(source := tmp_path / "wave 3.csv", index=False)
    pairs = votes.assign(left="c0", right=votes["label"].replace("c0", "c1"))
    pairs.to_csv(comparisons := tmp_path / "pairs.csv", index=False)
    first_day = datetime.datetime.now(datetime.UTC).date()
    commands = {
        "aggregate": [source, "--group-col", "group"],
        "agreement": [source],
        "rank": [comparisons],
        "audit": [tmp_path / "aggregate", "--group-col", "group", "--positive", "c1"],
    }
    for command, arguments in commands.items():
        assert cli(command, *arguments, "--output", tmp_path / command)[0] == 0
        assert f"Input: <strong>{arguments[0]}</strong>" in (tmp_path / command / "report.html").read_text()
    report = sl.aggregate(sl.read_votes(source), kind="multi").report()
    assert (report.source, report.date >= first_day) == (str(source), True)
    assert f"<time>{report.date}</time>" in report.html


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("s3a://KEY:se/cret@bucket/votes", "s3a://bucket/votes"),
        ("abfss://votes@account.dfs.core.windows.net/a?sig=token", "abfss://votes@account.dfs.core.windows.net/a"),
        ("day=?/votes.csv", "day=?/votes.csv"),
        (list("abcde"), "a, b, c and 2 more"),
    ],
)
def test_the_name_of_an_input_holds_no_credentials(source, shown):
    assert input_name(source) == shown


@pytest.mark.parametrize("kind", ["single", "numeric"])
def test_the_worst_worker_is_listed_though_hundreds_are_busier(kind):
    random = np.random.RandomState(0)
    task = np.arange(2000).repeat(4)
    truth = random.randint(2, size=2000)
    votes = pd.DataFrame({"task": task, "worker": (np.arange(len(task)) % 320).astype(str), "label": truth[task]})
    careless = pd.DataFrame({"task": np.arange(15), "worker": "careless", "label": 1 - truth[:15]})
    unlucky = pd.DataFrame({"task": [99], "worker": "one vote", "label": 1 - truth[99]})
    votes = pd.concat([votes, careless, unlucky])
    if kind == "numeric":
        votes["label"] = votes["label"] + random.normal(0, 0.2, len(votes))
    first = card_of(sl.aggregate(votes, kind=kind).report(), "Worst workers").rows[0][0]
    assert getattr(first, "text", first) == "careless"


@pytest.mark.parametrize("classes", [5, 40])
def test_the_most_confused_classes_are_listed_though_they_are_the_rarest(classes):
    """Each task has three right votes. The fourth is right too, except that a wolf is taken for a husky."""
    truth = [f"common {task % classes}" for task in range(40 * classes)] + ["wolf"] * 10 + ["husky"] * 10
    rows = [(task, worker, label) for task, label in enumerate(truth) for worker in "abc"]
    rows += [(task, "d", label.replace("wolf", "husky")) for task, label in enumerate(truth)]
    rows.append((0, "e", "wolf"))
    report = sl.aggregate(frame(None, rows)).report()
    assert card_of(report, "Most confused classes").rows[0] == ["wolf", "husky", "25%", 10]
    confusion = report._facts.confusion
    assert confusion.shares[confusion.classes.index("wolf"), confusion.classes.index("husky")] == 0.25
