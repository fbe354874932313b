"""Two torchrun nodes on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time

import pytest

import lesionlab
from lesionlab.files import read_csv
from lesionlab.recipes.loading import recipe_text

# The command, which also prints a digest of the weights that this node ends with.
NODE = """
import hashlib, os, sys
from lesionlab.cli import main
from lesionlab.steps import fitting, following

def fit(*arguments, fit=fitting.train_network):
    learner, history = fit(*arguments)
    weights = b"".join(p.detach().contiguous().numpy().tobytes() for p in learner.network.parameters())
    print("weights", hashlib.sha256(weights).hexdigest())
    return learner, history

fitting.train_network = following.train_network = fit
open("pid", "w").write(str(os.getpid()))
main()
"""


def start_nodes(folder, lesions):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = f"-m torch.distributed.run --nnodes 2 --master-addr 127.0.0.1 --master-port {port} --node-rank".split()
    command = [folder / "node.py", "train", lesions, "--recipe", folder / "tiny.toml", "--out", "run"]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    environment = os.environ | {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"}
    return [
        subprocess.Popen([sys.executable, *torchrun, rank, *command], cwd=folder / rank, env=environment, **options)
        for rank in "01"
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's loopback interface")
def test_two_nodes_resume_after_a_kill_end_alike_and_score_like_one_process(lesions, tiny_recipe, tiny_run, tmp_path):
    (tmp_path / "node.py").write_text(NODE)
    (tmp_path / "tiny.toml").write_text(recipe_text(tiny_recipe))
    for rank in "01":
        (tmp_path / rank).mkdir()
    run = tmp_path / "0" / "run"

    leader, follower = start_nodes(tmp_path, lesions)
    while leader.poll() is None and not (run / "history.csv").exists():
        time.sleep(0.01)
    os.kill(int((tmp_path / "1" / "pid").read_text()), signal.SIGKILL)
    follower.communicate(timeout=120)
    assert "Lost touch with another process" in leader.communicate(timeout=120)[1]
    done = len(read_csv(run / "history.csv"))

    nodes = start_nodes(tmp_path, lesions)
    (out, err), (other_out, other_err) = (node.communicate(timeout=300) for node in nodes)
    assert [node.returncode for node in nodes] == [0, 0], err + other_err
    assert f"Resuming after epoch {done}" in err
    assert other_out.startswith("weights")
    assert other_out.splitlines() == out.splitlines()[:1]
    assert not (tmp_path / "1" / "run").exists()
    alone, shared = (lesionlab.load_model(folder).card.scores["test"] for folder in (tiny_run.folder, run))
    assert shared["auc"]["value"] == pytest.approx(alone["auc"]["value"], abs=0.03)
