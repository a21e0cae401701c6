"""A real standalone cluster on loopback, one of whose two workers has a disk of its own."""

import os
import re
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests import sessions

SMALL_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def can_unshare():
    try:
        return subprocess.run(["unshare", "-m", "true"], capture_output=True).returncode == 0
    except FileNotFoundError:
        return False


def wait_for(pattern, log, process, seconds=300):
    deadline = time.monotonic() + seconds
    while not (match := re.search(pattern, log.read_text())):
        assert process.poll() is None, log.read_text()[-4000:]
        assert time.monotonic() < deadline, log.read_text()[-4000:]
        time.sleep(0.2)
    return match


@contextmanager
def standalone_cluster(folder, path, other_disk):
    """Yields the master's URL. At `path`, the second worker sees the folder `other_disk`."""
    import pyspark

    home = Path(pyspark.__file__).parent
    environment = os.environ | {
        "SPARK_HOME": str(home),
        "SPARK_SCALA_VERSION": "2.13",
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_DAEMON_MEMORY": "256m",
        "SPARK_DAEMON_JAVA_OPTS": f"{SMALL_JVM} -Dspark.master.rest.enabled=false",
    }
    with ExitStack() as stack:

        def start(name, main_class, *arguments, prefix=()):
            log = folder / f"{name}.log"
            output = stack.enter_context(log.open("w"))
            address = ["--host", "127.0.0.1", "--port", "0", "--webui-port", "0"]
            command = [*prefix, home / "bin" / "spark-class", f"org.apache.spark.deploy.{main_class}", *address]
            call = {"args": [*command, *arguments], "env": environment, "stdout": output, "stderr": output}
            return log, stack.enter_context(sessions.running(**call))

        url = wait_for(r"Starting Spark master at (spark://\S+)", *start("master", "master.Master"))[1]
        mount = ["unshare", "-m", "sh", "-c", 'mount --bind "$1" "$2" && shift 2 && exec "$@"', "sh", other_disk, path]
        workers = [
            start(name, "worker.Worker", "--cores", "1", "--memory", "1g", "-d", folder / name, url, prefix=prefix)
            for name, prefix in {"beside-the-driver": (), "elsewhere": mount}.items()
        ]
        for worker in workers:
            wait_for("Successfully registered with master", *worker)
        yield url
