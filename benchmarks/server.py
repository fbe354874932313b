"""Measure `lesionlab serve` against Python's `predict`: one image's latency, and many clients at once.

Usage: python benchmarks/server.py IMAGES [--model M] [--count 2000] [--clients 16]. Linux only, on an idle machine.
The clients share the cores with the server. Exits with 1 if any answer differs from Python's.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from io import BytesIO
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from PIL import Image

from lesionlab.images.limits import MAX_BYTES
from lesionlab.images.sources import find_images
from lesionlab.model.inputs import Upload
from lesionlab.model.session import Model, load_model

BOUNDARY = "lesionlab-benchmark-boundary"
MULTIPART = {"Content-Type": f"multipart/form-data; boundary={BOUNDARY}"}


@contextmanager
def serving(model: Path) -> Iterator[tuple[str, int]]:
    """A server in a process of its own: its address and process id."""
    command = [sys.executable, "-m", "lesionlab", "serve", "--model", str(model), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield re.findall(r"http://(\S+)/", server.stderr.readline())[0], server.pid
        finally:
            server.terminate()


def post(connection: HTTPConnection, upload: Upload) -> dict[str, Any]:
    head = f'--{BOUNDARY}\r\nContent-Disposition: form-data; name="images"; filename="{upload.name}"\r\n\r\n'
    connection.request("POST", "/predict", head.encode() + upload.data + f"\r\n--{BOUNDARY}--".encode(), MULTIPART)
    response = connection.getresponse()
    body = json.load(response)
    return body[0] if response.status == 200 else body


def health(connection: HTTPConnection) -> None:
    connection.request("GET", "/health")
    connection.getresponse().read()


def oversized(address: str) -> int:
    """The status for an upload that declares twice the limit, and sends none of it."""
    with closing(HTTPConnection(address)) as connection:
        connection.request("POST", "/predict", headers=MULTIPART | {"Content-Length": str(2 * MAX_BYTES)})
        return connection.getresponse().status


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    started = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - started, result


def megabytes(pid: int, field: str = "VmRSS") -> int:
    return int(re.findall(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) // 1024


def mixed(files: list[bytes], count: int) -> list[Upload]:
    """`count` uploads. In each hundred, two are truncated, one has 24 megapixels and one is past the pixel limit."""
    large, past = BytesIO(), BytesIO()
    Image.open(BytesIO(files[0])).convert("RGB").resize((6000, 4000)).save(large, "JPEG", quality=90)
    Image.new("1", (16000, 16000)).save(past, "PNG")
    odd = {10: files[0][: len(files[0]) // 2], 35: large.getvalue(), 60: files[0][:100], 85: past.getvalue()}
    return [Upload(f"{n}.jpg", odd.get(n % 100, data)) for n, data in enumerate(islice(cycle(files), count))]


def one_at_a_time(model: Model, address: str, uploads: list[Upload]) -> None:
    with closing(HTTPConnection(address)) as connection:
        pairs = [(timed(model.predict, upload)[0], timed(post, connection, upload)[0]) for upload in uploads]
    direct, served = (1000 * statistics.median(times) for times in zip(*pairs, strict=True))
    print(f"One image, median of {len(pairs)}: Python {direct:.1f} ms, HTTP {served:.1f} ms ({served / direct:.2f}×)")


def many_at_once(model: Model, address: str, pid: int, uploads: list[Upload], clients: int) -> bool:
    direct, expected = timed(model.predict, uploads)
    local, done = threading.local(), threading.Event()
    waits, memory = [], []

    def connect() -> None:
        local.connection = HTTPConnection(address)

    def watch() -> None:
        with closing(HTTPConnection(address)) as connection:
            while not done.wait(0.1):
                waits.append(1000 * timed(health, connection)[0])
                memory.append(megabytes(pid))

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    with ThreadPoolExecutor(clients, initializer=connect) as pool:
        refusal = pool.submit(oversized, address)
        served, answers = timed(lambda: list(pool.map(lambda upload: post(local.connection, upload), uploads)))
    done.set()
    watcher.join()

    count = len(uploads)
    same = sum(answer == wanted.to_json() for answer, wanted in zip(answers, expected, strict=True))
    quarters = [max(memory[q * len(memory) // 4 : (q + 1) * len(memory) // 4], default=0) for q in range(4)]
    print(
        f"{clients} clients: {same:,} of {count:,} answers equal Python's; an oversized upload got {refusal.result()}"
    )
    print(f"Images a second: predict {count / direct:.1f}, HTTP {count / served:.1f} ({direct / served:.0%})")
    print(f"Server memory in each quarter of the run: {quarters} MB; peak {megabytes(pid, 'VmHWM')} MB")
    print(f"/health under load: median {statistics.median(waits):.1f} ms, slowest {max(waits):.1f} ms")
    return same == count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--clients", type=int, default=16)
    options = parser.parse_args()
    model = load_model(options.model)
    uploads = mixed([source.read() for source in find_images(options.images)[: options.count]], options.count)
    with serving(model.path) as (address, pid):
        one_at_a_time(model, address, uploads[:100])
        sys.exit(not many_at_once(model, address, pid, uploads, options.clients))


if __name__ == "__main__":
    main()
