"""The metadata of a saved `pyspark.ml` stage."""

import json
from typing import Any

from spark_lax.engines.files import Location
from spark_lax.formats.shapes import require_shape, text
from spark_lax.formats.versions import require_format, stamp


def write_stage(folder: Location, class_name: str, uid: str, params: dict[str, Any]) -> None:
    # `Pipeline` finds a stage's class in this one line of JSON.
    metadata = {"class": class_name, "uid": uid, "paramMap": params, **stamp("stage")}
    (folder / "metadata" / "part-00000").write_text(json.dumps(metadata) + "\n")


def read_stage(folder: Location) -> dict[str, Any]:
    file = folder / "metadata" / "part-00000"
    metadata = file.read_json() if file.exists() else {}
    require_format(metadata, "stage", folder)
    require_shape(metadata, {"class": text, "uid": text, "paramMap": dict}, file)
    return dict(metadata)
