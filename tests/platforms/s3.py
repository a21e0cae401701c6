"""An S3 server on loopback (moto), and what Spark and pyarrow need to reach it and nothing else."""

import re
import sys
import time
import urllib.request
from contextlib import contextmanager

from tests import sessions

BUCKET = "labels"


@contextmanager
def server(folder):
    log = folder / "s3.log"
    command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", "0"]
    with log.open("w") as output, sessions.running(args=command, stdout=output, stderr=output) as process:
        while not (started := re.search(r"Running on (http://127\.0\.0\.1:\d+)\s", log.read_text())):
            assert process.poll() is None, log.read_text()
            time.sleep(0.1)
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        opener.open(urllib.request.Request(f"{started[1]}/{BUCKET}", method="PUT")).close()
        yield started[1]


def environment(endpoint):
    keys = dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "dummy")
    return keys | {"AWS_ENDPOINT_URL": endpoint, "AWS_DEFAULT_REGION": "us-east-1", "no_proxy": "127.0.0.1"}


def hadoop_properties(endpoint):
    own = {
        "endpoint": endpoint,
        "endpoint.region": "us-east-1",
        "path.style.access": "true",
        "connection.ssl.enabled": "false",
        "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
        "access.key": "dummy",
        "secret.key": "dummy",
        "input.stream.type": "classic",
    }
    return {f"fs.s3a.{name}": value for name, value in own.items()}
