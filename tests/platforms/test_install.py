"""The package, installed outside the checkout."""

import os
import shutil
import subprocess
import sys
import venv

import pytest

from tests import exports
from tests.platforms.environments import without_the_package
from tests.sessions import ROOT


def run(*command, cwd, status=0):
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYSPARK_PYTHON")}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done


@pytest.fixture
def source(tmp_path):
    """A copy, so that a build leaves nothing in the checkout."""
    shutil.copytree(ROOT / "spark_lax", tmp_path / "source" / "spark_lax", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path / "source")
    return tmp_path / "source"


def installed(requirement, folder):
    scripts = without_the_package(folder / "python")
    run(scripts / "python", "-m", "pip", "install", "--no-deps", "--ignore-installed", requirement, cwd=folder)
    return scripts / "spark-lax"


@pytest.mark.slow
def test_from_the_wheel_the_demo_beats_majority_vote_without_noise(source, tmp_path):
    run(sys.executable, "-m", "build", "--wheel", cwd=source)
    (wheel,) = source.glob("dist/*.whl")
    done = run(installed(wheel, tmp_path), "demo", "--output", "out", cwd=tmp_path)
    accuracy = {line.split()[0]: float(line.split()[1]) for line in done.stdout.splitlines()[2:6]}
    assert accuracy["la-twopass"] > accuracy["majority"] + 0.03
    assert all(line.startswith("[") for line in done.stderr.splitlines())
    assert "<svg" in (tmp_path / "out" / "demo-report.html").read_text()


@pytest.mark.slow
def test_from_a_git_url_the_command_runs(source, tmp_path):
    for command in ("init", "add .", "-c user.name=test -c user.email=test@localhost commit -m test"):
        run("git", *command.split(), cwd=source)
    done = run(installed(f"git+{source.as_uri()}", tmp_path), "aggregate", "none.csv", cwd=tmp_path, status=2)
    assert done.stderr == "spark-lax: aggregate needs --output. Give it on the command line or in the config.\n"


@pytest.mark.slow
def test_a_plain_install_runs_the_main_job_with_no_pyspark_and_no_java(source, tmp_path):
    venv.create(tmp_path / "plain", symlinks=True)
    scripts, pins = tmp_path / "plain" / "bin", ROOT / "conf" / "constraints" / "pinned.txt"
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        scripts / "python",
        "install",
        "--no-compile",
        "-c",
        pins,
        source,
        cwd=tmp_path,
    )
    command = [
        "/usr/bin/env",
        "-i",
        scripts / "spark-lax",
        "aggregate",
        exports.mturk(tmp_path)[0],
        "--format",
        "mturk",
    ]
    assert "Labelled 40 tasks" in run(*command, "--output", "out", cwd=tmp_path).stdout
    assert "<svg" in (tmp_path / "out" / "report.html").read_text()
    is_compiled = "from spark_lax.core.compiling import compiled; assert compiled(lambda: None) is not None"
    run(scripts / "python", "-c", is_compiled, cwd=tmp_path)
    assert (
        "pip install 'spark-lax[spark]'"
        in run(*command, "--output", "new", "--engine", "spark", cwd=tmp_path, status=2).stderr
    )
    update = [*command[:3], "update", *command[4:], "--store", "store", "--batch-id", "1"]
    assert "The store has 40 tasks" in run(*update, cwd=tmp_path).stdout
