"""Runs `crowd_kit.py` in a process of its own."""

import json
import subprocess
import sys
from pathlib import Path


def add_option(parser):
    parser.add_argument("--crowd-kit", default=sys.executable, metavar="PYTHON", help="a Python that has crowd-kit")


def crowd_kit(python, *arguments):
    script = Path(__file__).with_name("crowd_kit.py")
    return json.loads(subprocess.run([python, script, *arguments], stdout=subprocess.PIPE, check=True).stdout)
