"""conf/python.sh, which gives the oldest and the newest environment their Python."""

import os
import shutil
import subprocess
import sys

from tests.sessions import ROOT


def find_python(version, tools):
    """With nothing on the PATH but `dirname`, so that nothing can be installed."""
    (tools / "dirname").symlink_to(shutil.which("dirname"))
    environment = os.environ | {"PATH": str(tools), "PYTHON": sys.executable}
    command = [shutil.which("bash"), ROOT / "conf" / "python.sh", version]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def test_a_python_of_the_right_version_is_taken(tmp_path):
    done = find_python(f"{sys.version_info.major}.{sys.version_info.minor}", tmp_path)
    assert (done.returncode, done.stdout.strip()) == (0, sys.executable)


def test_a_missing_python_is_named_with_the_remedy(tmp_path):
    done = find_python("3.2", tmp_path)
    assert (done.returncode, done.stdout) == (1, "")
    assert "Put python3.2 on the PATH, or install micromamba" in done.stderr
