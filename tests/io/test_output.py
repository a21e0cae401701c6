import csv
import itertools
import json
import re
from pathlib import Path

import pytest

from spark_lax import ConcurrentWriteError, InputError
from spark_lax.engines import engine_for, table_of
from spark_lax.engines.files import Location, through_arrow
from spark_lax.engines.spark.backends import HadoopFiles
from spark_lax.io.output import OutputFolder, write_summary
from spark_lax.io.writing import write_table
from tests.frames import frame


def test_csv_cells_stay_text_in_a_spreadsheet(session, tmp_path):
    cells = {
        "=1+1": "'=1+1",
        "@a": "'@a",
        "-x": "'-x",
        " +1+1": "' +1+1",
        "-1": "-1",
        "+2.5e3": "+2.5e3",
        ' é "q"\n': ' é "q"\n',
    }
    table = frame(session, list(enumerate(cells)), "at int, `=name` string")
    write_table(table_of(table, "table"), engine_for(session).locate(tmp_path / "out"), "csv", rows=7)
    (file,) = (tmp_path / "out").glob("*.csv")
    assert file.read_bytes().startswith(b"\xef\xbb\xbf")
    with file.open(encoding="utf-8-sig", newline="") as text:
        assert [row[1] for row in csv.reader(text)] == ["'=name", *cells.values()]


def copy_then_delete(source, target):
    """As an object store moves."""
    files = [path for path in [Path(str(source)), *Path(str(source)).rglob("*")] if path.is_file()]
    for file in files:
        through_arrow(str(file).replace(str(source), str(target))).write_text(file.read_text())
    for each in [*(through_arrow(str(file)) for file in files), source]:
        each.delete()


@pytest.mark.parametrize("move", [Location.move_to, copy_then_delete])
@pytest.mark.parametrize("is_killed", [True, False], ids=["killed", "one failure"])
def test_output_is_whole_wherever_a_run_dies(tmp_path, monkeypatch, move, is_killed):
    monkeypatch.setattr(Location, "move_to", move)

    def run(folder, version):
        with OutputFolder(engine_for(None), str(folder), overwrite=True).replacing() as staging:
            for name in ("labels/part", "labels/more", "workers/part", *["rule.json"] * (version == "old")):
                (staging / name).write_text(version)
            write_summary(staging, {})

    def shown(folder):
        return {
            str(path.relative_to(folder)): path.read_text()
            for path in folder.rglob("*")
            if path.is_file() and not re.search(r"/[_.]", str(path).removeprefix(str(folder)))
        }

    run(tmp_path / "new", "new")
    new = shown(tmp_path / "new") | {"mine.txt": "mine"}
    for steps in itertools.count():
        folder, left = tmp_path / str(steps), [steps]
        run(folder, "old")
        (folder / "mine.txt").write_text("mine")
        old = shown(folder)

        # A killed process does nothing more, so every operation after the last step fails too.
        def dying(operation, left=left):
            def call(*arguments):
                left[0] -= 1
                if left[0] == -1 or (is_killed and left[0] < 0):
                    raise KeyboardInterrupt
                return operation(*arguments)

            return call

        with pytest.MonkeyPatch.context() as patch:
            for name in ("write_text", "move_to", "delete"):
                patch.setattr(Location, name, dying(getattr(Location, name)))
            try:
                run(folder, "new")
                break
            except KeyboardInterrupt:
                pass
        with pytest.raises(InputError, match="already exists"):
            OutputFolder(engine_for(None), str(folder), overwrite=False)
        assert shown(folder) in (old, new)
    assert steps > 10
    assert shown(folder) == new


def replaced(folder, *names):
    with OutputFolder(engine_for(None), str(folder), overwrite=True).replacing() as staging:
        for name in names:
            (staging / name / "part").write_text("ours")
        write_summary(staging, {})


@pytest.mark.parametrize("mine", [["labels/mine"], ["summary.json"], ["summary.json", "model/mine"]])
def test_a_folder_of_someone_elses_results_is_not_overwritten(tmp_path, mine):
    for name in mine:
        through_arrow(str(tmp_path / name)).write_json({"mine": 1})
    with pytest.raises(InputError, match="was not written by spark-lax"):
        replaced(tmp_path, "labels")


def test_what_a_user_puts_in_the_output_folder_stays(tmp_path):
    mine = [tmp_path / name for name in ("_previous/labels/a", "_staging-area/a", "review/notes")]
    replaced(tmp_path, "labels")
    for path in mine:
        through_arrow(str(path)).write_text("mine")
    replaced(tmp_path, "labels")
    with pytest.raises(InputError, match="review' was not written by spark-lax"):
        replaced(tmp_path, "labels", "review")
    assert [path.read_text() for path in mine] == ["mine"] * 3


def test_a_swap_that_release_0_1_left_half_done_is_undone(tmp_path):
    files = {
        "_previous/entries.json": ["summary.json", "labels"],
        "_previous/labels/part": "old",
        "workers/part": "new",
    }
    for name, content in (files | {"_previous/summary.json": {"method": "bwa", "rows_in": 1}}).items():
        through_arrow(str(tmp_path / name)).write_json(content)
    OutputFolder(engine_for(None), str(tmp_path), overwrite=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["labels", "summary.json"]
    assert json.loads((tmp_path / "labels" / "part").read_text()) == "old"


def test_of_two_runs_into_one_folder_the_slower_fails(tmp_path):
    with pytest.raises(ConcurrentWriteError), OutputFolder(engine_for(None), str(tmp_path), overwrite=True).replacing():
        replaced(tmp_path, "labels")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["labels", "summary.json"]


def test_an_output_that_cannot_be_written_is_refused_before_the_work(cli, tmp_path):
    (tmp_path / "file").write_text("")
    status, _, log = cli("aggregate", tmp_path / "none.csv", "--output", tmp_path / "file" / "out")
    assert (status, log.startswith("spark-lax: Cannot write to")) == (2, True)


@pytest.mark.classic
def test_paths_through_hadoop(spark, tmp_path):
    system = spark._jvm.org.apache.hadoop.fs.FileSystem.getLocal(spark._jsc.hadoopConfiguration())
    root = Location(str(tmp_path), str(tmp_path), HadoopFiles(spark._jvm, system))
    (root / "a" / "one.json").write_json({"é": 1})
    (root / "a").move_to(root / "b" / "c")
    assert ((root / "b" / "c").names(), (root / "b" / "c" / "one.json").read_json()) == (["one.json"], {"é": 1})
    (root / "b").delete()
    assert root.names() == []
