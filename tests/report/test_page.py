import shutil

import pytest
from matplotlib.figure import Figure

import spark_lax as sl
from tests import sessions
from tests.frames import crowd, frame

ODD = {"c0": "<script>alert(1)</script>", "c1": "$x^2$ 猫", "c2": "</text><img src=x>\x00"}


@pytest.fixture(scope="module")
def report():
    votes = crowd(tasks=400, per_task=8)[0].replace({"g0": "<b>&", "w0": "<i>{{7*7}}</i>" * 9, **ODD})
    votes.loc[votes["worker"].str.startswith("<i>"), "label"] = ODD["c0"]
    votes.loc[:3, "label"] = None
    with sl.aggregate(votes, group_col="group") as result:
        return result.report(sl.fair_crowd(result.labels, group_col="group", epsilon=0.02, positive=ODD["c1"]))


def test_the_findings_are_in_plain_words(report):
    findings = " ".join(report.findings)
    for words in ("1 of 12 workers should be reviewed", "4 rows (0.1%) did not count", "Fairness changed"):
        assert words in findings
    assert "<script>" not in report._repr_html_()


@pytest.mark.parametrize("width", [1280, 375])
def test_in_a_browser_text_stays_text_and_nothing_overflows(report, tmp_path, width):
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or sessions.unavailable("Chromium is not installed")
    )
    (tmp_path / "report.html").write_text(report.html, encoding="utf-8")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND"])
        page, requests = browser.new_page(viewport={"width": width, "height": 900}), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        page.screenshot(path=tmp_path / "report.png", full_page=True)
        assert len(requests) == 1
        assert page.locator("script, img, b, i").count() == 0
        assert page.locator("svg").count() == 7
        assert ODD["c1"] in page.locator("svg text").all_text_contents()
        assert "<i>{{7*7}}</i>" in page.inner_text("main")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        browser.close()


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
