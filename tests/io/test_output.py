import csv
import itertools

import pytest

from spark_lax import InputError
from spark_lax.engines import engine_for, table_of
from spark_lax.engines.files import Location
from spark_lax.engines.spark.files import HadoopFiles
from spark_lax.io.output import OutputFolder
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


def test_output_is_whole_wherever_a_run_dies(tmp_path):
    def run(folder, version):
        with OutputFolder(engine_for(None), str(folder), overwrite=True).replacing() as staging:
            for name in ("labels/part", "workers/part", "summary.json", *["rule.json"] * (version == "old")):
                (staging / name).write_text(version)

    def shown(folder):
        return {
            str(path.relative_to(folder)): path.read_text()
            for path in folder.rglob("*")
            if path.is_file() and "/_" not in str(path).removeprefix(str(folder))
        }

    for steps in itertools.count():
        folder, left = tmp_path / str(steps), [steps]
        run(folder, "old")
        (folder / "mine.txt").write_text("mine")
        old = shown(folder)

        # A killed process does nothing more, so every operation after the last step fails too.
        def dying(operation, left=left):
            def call(*arguments):
                left[0] -= 1
                if left[0] < 0:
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
        new = {"labels/part": "new", "workers/part": "new", "summary.json": "new", "mine.txt": "mine"}
        assert shown(folder) in (old, new)
    assert steps > 10
    assert shown(folder) == new


def test_a_folder_of_someone_elses_labels_is_not_overwritten(tmp_path):
    (tmp_path / "labels").mkdir()
    with pytest.raises(InputError, match="was not written by spark-lax"):
        OutputFolder(engine_for(None), str(tmp_path), overwrite=True)


@pytest.mark.classic
def test_paths_through_hadoop(spark, tmp_path):
    system = spark._jvm.org.apache.hadoop.fs.FileSystem.getLocal(spark._jsc.hadoopConfiguration())
    root = Location(str(tmp_path), str(tmp_path), HadoopFiles(spark._jvm, system))
    (root / "a" / "one.json").write_json({"é": 1})
    (root / "a").move_to(root / "b" / "c")
    assert ((root / "b" / "c").names(), (root / "b" / "c" / "one.json").read_json()) == (["one.json"], {"é": 1})
    (root / "b").delete()
    assert root.names() == []
