"""Both engines take the same files of a folder for its data."""

import json

import pyarrow as pa
import pytest
from pyarrow import parquet

import spark_lax as sl
from spark_lax.engines import engine_for
from spark_lax.engines.checksums import write_checksums
from spark_lax.io.source import Source
from tests.frames import pandas_votes, triples

pytestmark = pytest.mark.portable


def write(path, votes, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pandas_votes(votes).to_parquet(path, **options)


def test_a_file_beside_partitions_and_parquets_summary_are_not_votes(session, tmp_path):
    write(tmp_path / "day=1" / "a.parquet", "t a:x")
    write(tmp_path / "old.parquet", "stale a:x")
    for name in ("_metadata", "_common_metadata"):
        parquet.write_metadata(parquet.read_schema(tmp_path / "old.parquet"), tmp_path / name)
    assert triples(sl.read_votes(session, tmp_path)) == [("t", "a", "x")]
    assert Source.of(engine_for(session), tmp_path).left_out == ("old.parquet",)


def test_a_folders_value_wins_over_the_files_column(session, tmp_path):
    write(tmp_path / "LABEL=x" / "a.parquet", "t a:y")
    assert triples(sl.read_votes(session, tmp_path)) == [("t", "a", "x")]


def test_a_streaming_sinks_uncommitted_files_are_not_votes(session, tmp_path):
    def log(batch, *names):
        usual = {"isDir": False, "modificationTime": 0, "blockReplication": 1, "blockSize": 2**25, "action": "add"}
        entries = [
            {"path": (tmp_path / name).as_uri(), "size": (tmp_path / name).stat().st_size, **usual} for name in names
        ]
        (tmp_path / "_spark_metadata" / batch).write_text("\n".join(["v1", *map(json.dumps, entries)]))

    for name in ("first", "second one", "third", "failed"):
        write(tmp_path / f"{name}.parquet", f"{name.split()[0]} a:x")
    (tmp_path / "_spark_metadata").mkdir()
    log("8", "first.parquet")
    log("9.compact", "first.parquet", "second one.parquet")
    log("10", "third.parquet")
    assert [task for task, _, _ in triples(sl.read_votes(session, tmp_path))] == ["first", "second", "third"]


def test_narrower_numbers_in_one_file_are_widened_in_memory(tmp_path):
    for name, data_type in {"a": pa.float64(), "b": pa.float32(), "c": pa.int32()}.items():
        rows = pa.table({"task": [name], "worker": ["w"], "label": pa.array([2], data_type)})
        parquet.write_table(rows, tmp_path / f"{name}.parquet")
    assert [label for _, _, label in triples(sl.read_votes(tmp_path, kind="numeric"))] == [2.0, 2.0, 2.0]


def test_a_file_that_does_not_match_its_checksums_is_refused_in_memory(tmp_path):
    file = tmp_path / "a.parquet"
    write(file, "t a:intact", compression="none", write_statistics=False)
    write_checksums(str(file))
    assert triples(sl.read_votes(file)) == [("t", "a", "intact")]
    file.write_bytes(file.read_bytes().replace(b"intact", b"intacT"))
    with pytest.raises(sl.InputError, match="does not match its checksums"):
        sl.read_votes(file)


def test_the_folder_of_an_iceberg_table_is_never_read_as_plain_files(tmp_path):
    write(tmp_path / "data" / "deleted.parquet", "t a:x")
    (tmp_path / "metadata").mkdir()
    (tmp_path / "metadata" / "00001-a.metadata.json").write_text("{}")
    with pytest.raises(sl.InputError, match="Only its catalog knows"):
        sl.read_votes(tmp_path)
    (tmp_path / "metadata" / "version-hint.text").write_text("1")
    with pytest.raises(sl.InputError, match="an Iceberg table, needs Spark"):
        sl.read_votes(tmp_path)
