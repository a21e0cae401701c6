"""The metadata of a saved `pyspark.ml` stage."""

import json
import re
import uuid
from dataclasses import dataclass
from typing import Any

from spark_lax.engines.files import Location
from spark_lax.formats.shapes import require_shape, text
from spark_lax.formats.versions import require_format, stamp


@dataclass(frozen=True)
class StoredStage:
    class_name: str
    uid: str
    # The parameters that JSON can hold.
    params: dict[str, Any]
    # For each parameter that is a table, or a model, the name of its folder within the stage's.
    tables: dict[str, str]
    models: dict[str, str]


def new_folder_name() -> str:
    """A new name each time, so that a stage that is being replaced stays whole until its metadata is."""
    return f"param-{uuid.uuid4().hex[:12]}"


def write_stage(folder: Location, stage: StoredStage) -> None:
    """Call it last. It removes the parameters' folders of the stage that it replaces."""
    # `Pipeline` finds a stage's class in this one line of JSON.
    metadata: dict[str, Any] = {"class": stage.class_name, "uid": stage.uid, "paramMap": stage.params}
    metadata |= {"tables": stage.tables, "models": stage.models, **stamp("stage")}
    (folder / "metadata" / "part-00000").write_text(json.dumps(metadata) + "\n")
    in_use = {*stage.tables.values(), *stage.models.values()}
    for name in folder.names():
        if _is_folder_name(name) and name not in in_use:
            (folder / name).delete()


def read_stage(folder: Location) -> StoredStage:
    file = folder / "metadata" / "part-00000"
    metadata = file.read_json() if file.exists() else {}
    require_format(metadata, "stage", folder)
    if metadata["format_version"] == 1:
        metadata |= {"tables": {}, "models": {}}
    folders = {str: _is_folder_name}
    require_shape(metadata, {"class": text, "uid": text, "paramMap": dict, "tables": folders, "models": folders}, file)
    return StoredStage(metadata["class"], metadata["uid"], metadata["paramMap"], metadata["tables"], metadata["models"])


def _is_folder_name(name: Any) -> bool:
    return isinstance(name, str) and re.fullmatch(r"param-[0-9a-f]{12}", name) is not None
