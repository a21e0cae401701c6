"""A Python that has every dependency, but not spark-lax."""

import subprocess
import sysconfig
import venv
from pathlib import Path


def without_the_package(folder):
    """Returns its `bin`. A folder added by a .pth file does not bring its own editable installs along."""
    venv.create(folder, symlinks=True)
    (packages,) = Path(folder).glob("lib/python*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    assert subprocess.run([folder / "bin" / "python", "-I", "-c", "import spark_lax"], capture_output=True).returncode
    return folder / "bin"
