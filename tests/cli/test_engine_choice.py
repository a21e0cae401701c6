import json

import pandas as pd
import pytest

from spark_lax import limits
from tests import exports
from tests.frames import crowd, in_order


def engine_of(folder):
    return json.loads((folder / "summary.json").read_text())["engine"]


@pytest.mark.parametrize(
    "format",
    [
        pytest.param("parquet", marks=pytest.mark.portable),
        *(pytest.param(name, marks=pytest.mark.slow) for name in ("csv", "jsonl")),
    ],
)
def test_the_output_folder_is_the_same_from_both_engines(spark, cli, tmp_path, format):
    votes = crowd()[0].replace({"c0": "=é"}).assign(note=exports.PROSE)
    votes.loc[:2, "label"] = None
    votes.to_csv(tmp_path / "votes.csv", index=False)
    run = ["--output-format", format, "--group-col", "group", "--positive", "c1", "--epsilon", 0.05, "--review", 3]
    read = {
        "parquet": pd.read_parquet,
        "csv": pd.read_csv,
        "jsonl": lambda file: pd.read_json(file, lines=True, precise_float=True),
    }[format]

    def written(engine):
        out = tmp_path / engine
        running = ["--engine", engine, *(["--scratch", tmp_path / "scratch"] if engine == "spark" else [])]
        status, printed, log = cli("aggregate", tmp_path / "votes.csv", "--output", out, *running, *run)
        assert (status, engine_of(out), f"Engine: {engine}" in printed) == (0, engine, True), log
        tables = {
            name: pd.concat(map(read, (out / name).glob("part-*")))
            for name in ("labels", "workers", "rejected", "review")
        }
        summary = json.loads((out / "summary.json").read_text())
        return (
            sorted(path.name for path in out.iterdir()),
            {name: (list(table.dtypes.items()), in_order(table)) for name, table in tables.items()},
            [(out / name).read_text() for name in ("rule.json", "report.html")],
            {
                name: value
                for name, value in summary.items()
                if name not in ("engine", "timings", "fairness", "warnings")
            },
        )

    assert written("spark") == written("memory")


@pytest.mark.classic
@pytest.mark.parametrize("why", ["size", "platform"])
def test_auto_takes_spark_for_large_inputs_and_on_a_platform(spark, cli, tmp_path, monkeypatch, why):
    (tmp_path / "labels.csv").write_text("task,label\n1,x\n")
    command = [
        "evaluate",
        tmp_path / "labels.csv",
        "--truth",
        tmp_path / "labels.csv",
        "--output",
        tmp_path / "out",
        "--overwrite",
    ]
    assert (cli(*command)[0], engine_of(tmp_path / "out")) == (0, "memory")
    if why == "size":
        monkeypatch.setattr(limits, "AUTO_MEMORY_BYTES", 10)
    else:
        monkeypatch.setenv("PYSPARK_GATEWAY_PORT", "1")
    assert (cli(*command)[0], engine_of(tmp_path / "out")) == (0, "spark")


def test_an_input_too_large_for_memory_is_refused_unread(cli, tmp_path):
    with open(tmp_path / "votes.csv", "w") as file:
        file.write("task,worker,label\n" + "t,w,x\n" * 200_000)
        file.truncate(10**12)  # The rest takes no room on the disk.
    status, _, log = cli("aggregate", tmp_path / "votes.csv", "--output", tmp_path / "out", "--engine", "memory")
    assert status == 2
    assert "too large for memory" in log
    assert "--engine spark" in log


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("stream in --store s --checkpoint c --engine memory", "A stream needs Spark"),
        ("aggregate v.csv --output-table t --engine memory", "A catalog table needs Spark"),
        ("refresh --store s --batch-id 1 --publish db.labels --engine memory", "A catalog table needs Spark"),
        ("aggregate some.table --output {}/out --engine memory", "for a table, use Spark (--engine spark)"),
        ("demo --engine pandas", "Choose one of: auto, memory, spark"),
    ],
)
def test_what_memory_cannot_do_is_refused(cli, tmp_path, arguments, message):
    status, _, log = cli(*arguments.replace("{}", str(tmp_path)).split())
    assert (status, message in log) == (2, True), log
