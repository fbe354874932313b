"""Workers that share a real PostgreSQL."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import lesionlab
from lesionlab import LesionlabError
from lesionlab.training.search import open_study

PASSWORD = secrets.token_hex(8)

# A worker whose trials take no training. The doomed one says when it has begun a trial, and never ends it.
WORKER = """
import sys, time
from lesionlab import load_recipe
from lesionlab.training import search

search._HEARTBEAT_SECONDS, search._SILENT_SECONDS = 1, 3
recipe = load_recipe("dcnn", {"optimizer": "sgd"})

def attempt(settings, report):
    print(*settings.values(), flush=True)
    time.sleep(600 if sys.argv[2] == "doomed" else 0)
    return {"log_loss": 1.0}

with search.open_study(sys.argv[1], "shared", recipe) as study:
    search.search(study, recipe, attempt, None, False)
"""


@pytest.fixture(scope="module")
def database():
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        pytest.skip("needs PostgreSQL")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    user = "postgres" if os.name != "nt" and os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            line = [Path(initdb).with_name(program), "-D", "data", *arguments]
            subprocess.run(line, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--username=tuner", "--pwfile=password", "--auth=scram-sha-256", "--no-sync")
        run("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F")
        try:
            yield f"postgresql://tuner:{PASSWORD}@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


def test_no_trial_is_lost_when_a_worker_is_killed(database):
    def worker(fate):
        return subprocess.Popen([sys.executable, "-c", WORKER, database, fate], stdout=subprocess.PIPE, text=True)

    with worker("doomed") as doomed:
        lost = doomed.stdout.readline()
        with worker("healthy") as healthy:
            first = healthy.stdout.readline()
            doomed.kill()
            ended = [first, *healthy.stdout]
    assert healthy.returncode == 0
    assert first != lost
    assert sorted(ended) == sorted(f"{dropout} {rate}\n" for dropout in (0.2, 0.3, 0.4) for rate in (0.1, 0.01))


def test_the_password_is_in_no_file_or_message(database, lesions, tiny_recipe, tmp_path, capfd):
    settings = {"epochs": 3, "search": {"dropout": [0.1]}}
    result = lesionlab.tune(lesions, tiny_recipe, settings, storage=database, out=tmp_path)
    assert len(result.trials) == 1
    assert not any(PASSWORD.encode() in path.read_bytes() for path in tmp_path.iterdir())
    with pytest.raises(LesionlabError, match="authentication failed") as refused:
        open_study(database.replace(PASSWORD, f"{PASSWORD}0"), "s", tiny_recipe).__enter__()
    assert PASSWORD not in "".join([str(refused.value), *capfd.readouterr()])
