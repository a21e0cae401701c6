from spark_lax import __version__
from spark_lax.formats.versions import VERSIONS

# A release adds its line, and never changes one.
FORMATS_BY_RELEASE = {"0.3.0": {"model": 3, "rule": 2, "stage": 2, "store": 3}}


def test_the_release_rises_whenever_a_format_does():
    assert FORMATS_BY_RELEASE[__version__] == VERSIONS
