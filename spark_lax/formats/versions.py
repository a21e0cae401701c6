"""Each stored format names itself and its version."""

from spark_lax.errors import InputError

# The newest version of each format, which is the one that is written.
VERSIONS = {"model": 3, "rule": 2, "stage": 2, "store": 3}


def stamp(what: str) -> dict[str, object]:
    return {"format": f"spark-lax {what}", "format_version": VERSIONS[what]}


def require_format(manifest: object, what: str, place: object) -> None:
    if not isinstance(manifest, dict) or manifest.get("format") != f"spark-lax {what}":
        raise InputError(f"'{place}' is not a spark-lax {what}. Check the path.")
    if manifest.get("format_version") not in range(1, VERSIONS[what] + 1):
        raise InputError(
            f"The {what} at '{place}' has format version {manifest.get('format_version')!r}, and this "
            f"spark-lax reads versions up to {VERSIONS[what]}. Upgrade spark-lax."
        )
