"""What the submit scripts hand to spark-submit, and the status that they pass on."""

import os
import subprocess

import pytest

from tests import sessions


@pytest.fixture
def submit(tmp_path):
    def run(script, *arguments, spark_submit="", kubectl="", **variables):
        """Returns the status, and the arguments that spark-submit got."""
        programs = {"spark-submit": f'printf "%s\\n" "$@" > arguments\n{spark_submit}', "kubectl": kubectl}
        for name, body in programs.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
            (tmp_path / name).chmod(0o755)
        environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "API_SERVER": "server", "IMAGE": "image"}
        command = ["sh", sessions.ROOT / "conf" / f"submit-{script}.sh", *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=environment | variables, capture_output=True)
        return done.returncode, (tmp_path / "arguments").read_text().splitlines()

    return run


@pytest.mark.parametrize("script", ["yarn", "kubernetes"])
def test_the_sites_settings_are_kept_and_aggregate_is_the_default(submit, script):
    status, arguments = submit(script, "votes.csv", kubectl="printf 0")
    assert (status, "--properties-file" in arguments) == (0, False)
    assert "spark.executor.cores=2" in arguments
    assert arguments[arguments.index("aggregate") - 1].endswith("jobs/run.py")


def test_arguments_stay_text_and_the_config_is_sent_along(submit, tmp_path):
    (tmp_path / "more.conf").write_text("# A comment\nspark.executor.cores  1\nspark.x  -Da=$b  -Dc=*")
    odd = ["--where", "a = '$HOME' AND b > `c` *"]
    _, arguments = submit("yarn", "update", "--config", "my jobs/night.toml", *odd, PROPERTIES="more.conf")
    assert arguments[-5:] == ["update", "--config", "night.toml", *odd]
    assert arguments[arguments.index("--files") + 1] == "my jobs/night.toml"
    assert arguments.index("spark.executor.cores=2") < arguments.index("spark.executor.cores=1")
    assert "spark.x=-Da=$b  -Dc=*" in arguments
    assert submit("yarn", "update", "--config=a/b.toml", DEPLOY_MODE="client")[1][-1] == "--config=a/b.toml"


@pytest.mark.parametrize(
    ("diagnostics", "status"),
    [("User application exited with status 3", 3), ("User application exited with 2", 2), ("exited with 137", 1)],
)
def test_yarn_gives_the_commands_status(submit, diagnostics, status):
    assert submit("yarn", "update", spark_submit=f"echo '{diagnostics}' >&2; exit 1")[0] == status


@pytest.mark.parametrize(("reported", "status"), [("3", 3), ("", 1)])
def test_kubernetes_gives_the_drivers_status(submit, reported, status):
    assert submit("kubernetes", "update", kubectl=f"printf '{reported}'")[0] == status
