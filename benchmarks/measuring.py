"""The time and memory that a command takes."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

Command = list[str | Path]

LESIONLAB: Command = [sys.executable, "-m", "lesionlab"]


def measure(command: Command) -> tuple[str, float, float]:
    """What it prints, its seconds, and its peak memory in MB."""
    started = time.perf_counter()
    with tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True)
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            errors.seek(0)
            sys.exit(f"{' '.join(map(str, command))} failed:\n{errors.read()}")
    return printed, time.perf_counter() - started, usage.ru_maxrss / 1024
