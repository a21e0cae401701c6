"""Real HDFS and YARN on loopback: a NameNode, a DataNode, a ResourceManager and a NodeManager."""

import fcntl
import os
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests import sessions
from tests.platforms.standalone import SMALL_JVM, wait_for

HADOOP = "3.5.0"
HOST = "127.0.0.1"
POM = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>tests</groupId><artifactId>hadoop</artifactId><version>1</version>
<dependencies><dependency>
<groupId>org.apache.hadoop</groupId><artifactId>hadoop-minicluster</artifactId><version>{HADOOP}</version>
</dependency></dependencies></project>"""
LOGGING = """log4j.rootLogger=INFO,console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.target=System.err
log4j.appender.console.layout=org.apache.log4j.SimpleLayout
"""
# Each service's class, and what its log says when it is ready.
SERVICES = {
    "hdfs.server.namenode.NameNode": "NameNode RPC up",
    "yarn.server.resourcemanager.ResourceManager": "Transitioned to active state",
    "hdfs.server.datanode.DataNode": "Successfully sent block report",
    "yarn.server.nodemanager.NodeManager": "Registered with ResourceManager",
}


@dataclass(frozen=True)
class Hadoop:
    folder: Path
    java: list[str]
    # What a client of this cluster needs.
    environment: dict[str, str]

    def fs(self, *arguments):
        """Runs `hadoop fs`, and returns what it prints."""
        command = [*self.java, "org.apache.hadoop.fs.FsShell", *map(str, arguments)]
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-2000:]
        return done.stdout

    def driver_logs(self, application):
        """One for each attempt. In cluster mode, the driver is the attempt's first container."""
        return [log.read_text() for log in (self.folder / "containers" / application).glob("*_000001/stdout")]


def hadoop_jars():
    if not shutil.which("mvn"):
        sessions.unavailable("Hadoop's jars are fetched with Maven, which is not installed")
    folder = Path(sys.prefix, "share", f"hadoop-{HADOOP}")
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "fetched").exists():
            (folder / "pom.xml").write_text(POM)
            # Maven keeps some descriptions without their jars. In ~/.m2, those would make Spark's --packages fail.
            options = [f"-Dmaven.repo.local={folder / 'repository'}", "-DoutputDirectory=jars"]
            subprocess.run(["mvn", "-q", "-B", "dependency:copy-dependencies", *options], cwd=folder, check=True)
            (folder / "fetched").touch()
    return folder / "jars"


def free_address():
    with socket.socket() as listener:
        listener.bind((HOST, 0))
        return f"{HOST}:{listener.getsockname()[1]}"


def site_settings(folder):
    """The most that a container may ask for stays at YARN's default."""
    hdfs_addresses = ("namenode.http-address", "datanode.address", "datanode.http.address", "datanode.ipc.address")
    manager_addresses = ("", "scheduler.", "resource-tracker.", "admin.", "webapp.")
    return {
        "core-site": {"fs.defaultFS": f"hdfs://{free_address()}", "hadoop.tmp.dir": folder / "data"},
        "hdfs-site": {
            **{f"dfs.{name}": f"{HOST}:0" for name in hdfs_addresses},
            "dfs.replication": 1,
            "dfs.datanode.hostname": "localhost",
            "dfs.namenode.safemode.extension": 0,
        },
        "yarn-site": {
            **{f"yarn.resourcemanager.{name}address": free_address() for name in manager_addresses},
            **{f"yarn.nodemanager.{name}.address": free_address() for name in ("localizer", "webapp")},
            "yarn.resourcemanager.hostname": HOST,
            "yarn.nodemanager.hostname": HOST,
            "yarn.nodemanager.bind-host": HOST,
            "yarn.nodemanager.resource.memory-mb": 24_576,
            "yarn.nodemanager.vmem-check-enabled": "false",
            "yarn.nodemanager.disk-health-checker.enable": "false",
            "yarn.nodemanager.env-whitelist": "JAVA_HOME,PATH,LANG,SPARK_LOCAL_IP",
            "yarn.nodemanager.log-dirs": folder / "containers",
        },
        "capacity-scheduler": {
            "yarn.scheduler.capacity.root.queues": "default",
            "yarn.scheduler.capacity.root.default.capacity": 100,
            "yarn.scheduler.capacity.maximum-am-resource-percent": 1,
        },
    }


def write_configuration(folder):
    conf = folder / "conf"
    conf.mkdir()
    for file, settings in site_settings(folder).items():
        entries = [f"<property><name>{key}</name><value>{value}</value></property>" for key, value in settings.items()]
        (conf / f"{file}.xml").write_text("\n".join(["<configuration>", *entries, "</configuration>"]))
    (folder / "log4j.properties").write_text(LOGGING)
    return conf


@contextmanager
def hadoop_cluster(folder):
    conf = write_configuration(folder)
    java_home = os.environ.get("JAVA_HOME") or str(Path(shutil.which("java")).resolve().parent.parent)
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "PYSPARK"))}
    environment |= {"JAVA_HOME": java_home, "HADOOP_CONF_DIR": str(conf), "SPARK_LOCAL_IP": HOST}
    java = [
        *(f"{java_home}/bin/java", "-Xmx300m", *SMALL_JVM.split(), "--add-opens=java.base/java.lang=ALL-UNNAMED"),
        *(f"-Dhadoop.home.dir={folder}", f"-Dhadoop.log.dir={folder}"),
        *(f"-Dlog4j.configuration=file:{folder}/log4j.properties", "-cp", f"{conf}:{hadoop_jars()}/*"),
    ]
    name_node = "org.apache.hadoop.hdfs.server.namenode.NameNode"
    subprocess.run([*java, name_node, "-format", "-force"], env=environment, capture_output=True, check=True)
    with ExitStack() as stack:
        started = []
        for service, ready in SERVICES.items():
            log = folder / f"{service.rpartition('.')[2]}.log"
            output = stack.enter_context(log.open("w"))
            call = {"args": [*java, f"org.apache.hadoop.{service}"], "env": environment, "cwd": folder}
            started.append((ready, log, stack.enter_context(sessions.running(**call, stdout=output, stderr=output))))
        for ready, log, process in started:
            wait_for(ready, log, process)
        yield Hadoop(folder, java, environment)
