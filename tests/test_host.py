import json
import subprocess
import sys
from types import SimpleNamespace

from conftest import TINY

from lesionlab.host import setting, shared

# What libraries do as they are imported is their own affair, so they come first.
HOST = """
import ctypes, json, locale, logging, mimetypes, os, platform, random, signal, sys, tempfile, threading, warnings
import cv2, matplotlib, numpy, onnxruntime.quantization, onnxscript, optuna, rich.progress, timm, torch, uvicorn
from PIL import Image, ImageFile

class Heap(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t) for name in "arena ordblks smblks hblks hblkhd a b c d e".split()]

def large_blocks_are_mapped():
    if platform.libc_ver()[0] != "glibc":
        return None
    info = ctypes.CDLL(None).mallinfo2
    info.restype = Heap
    before, block = info().hblkhd, numpy.empty(2**30, numpy.uint8)
    return info().hblkhd > before

def settings():
    mimetypes.init() if not mimetypes.inited else None
    names = "torch.onnx onnxscript onnx_ir optuna uvicorn uvicorn.error uvicorn.access PIL matplotlib".split()
    loggers = [logging.root, *map(logging.getLogger, names)]
    return {
        "allocator": large_blocks_are_mapped(),
        "pillow": (Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES),
        "mimetypes": dict(mimetypes.types_map),
        "disabled": logging.root.manager.disable,
        **{log.name: (log.level, log.propagate, list(log.handlers), list(log.filters)) for log in loggers},
        "cudnn": (torch.backends.cudnn.benchmark, torch.backends.cudnn.enabled, torch.backends.cudnn.deterministic),
        "torch": (torch.get_num_threads(), torch.get_default_dtype(), torch.is_grad_enabled()),
        "torch's random state": torch.get_rng_state().tolist(),
        "random": random.getstate(),
        "numpy.random": repr(numpy.random.get_state()[1:3]),
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        "opencv": cv2.getNumThreads(),
        "matplotlib": repr(matplotlib.rcParams),
        "process": (os.getcwd(), tempfile.gettempdir(), locale.setlocale(locale.LC_ALL), sys.stdout, sys.stderr),
        "environment": {key: value for key, value in os.environ.items() if "LESIONLAB" in key or "THREADS" in key},
    }

mimetypes.add_type("text/plain", ".js")
logging.disable(logging.DEBUG)
torch.manual_seed(5)
before = settings()
made = []
sys.addaudithook(lambda event, given: event in ("tempfile.mkdtemp", "tempfile.mkstemp") and made.append(given[0]))

import lesionlab
data, tiny = sys.argv[1], json.loads(sys.argv[2]) | {"epochs": 2, "noise": 0.01, "quantise": True}
run = lesionlab.train(data, "quick", tiny, out="run")
lesionlab.predict(data, run.folder, heatmaps="maps")
lesionlab.tune(data, "quick", tiny | {"epochs": 1}, trials=1, out="search")
uvicorn.Server.main_loop = lambda server: __import__("asyncio").sleep(0)
lesionlab.serve(run.folder, port=0)
assert made and all(".lesionlab-" in path for path in made), made  # where the next run would find them after a kill
print(json.dumps([key for key, value in settings().items() if value != before[key]]))
"""


def test_calls_leave_the_hosts_settings_and_its_temporary_folder_alone(new_lesions, tmp_path):
    line = [sys.executable, "-c", HOST, new_lesions, json.dumps(TINY)]
    done = subprocess.run(line, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == []
    assert "int8 gives" in done.stderr
    assert "WARNING" not in done.stderr


def test_a_shared_change_lasts_until_the_last_of_two_overlapping_blocks_ends():
    library = SimpleNamespace(limit=1)
    raised = shared(lambda: setting(library, "limit", 2))
    first, second = raised(), raised()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert library.limit == 2
    second.__exit__(None, None, None)
    assert library.limit == 1
