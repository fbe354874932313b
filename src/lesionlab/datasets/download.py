"""The datasets that have a name, fetched into the cache."""

import hashlib
import re
import zipfile
from pathlib import Path
from typing import NamedTuple

from lesionlab import __version__
from lesionlab.console import progress, remark
from lesionlab.datasets.public import SETS
from lesionlab.errors import LesionlabError
from lesionlab.files import cache_folder, scratch

_DATAVERSE = "https://dataverse.harvard.edu/api/access/datafile/"
_DATAVERSE_HOME = "https://doi.org/10.7910/DVN/DBW86T"


class Remote(NamedTuple):
    name: str
    address: str  # after the dataset's `base`
    md5: str | None = None


class Download(NamedTuple):
    home: str  # where a person finds the files
    base: str
    files: tuple[Remote, ...]


_MILK10K = [f"MILK10k_Training_{part}" for part in ("GroundTruth.csv", "Metadata.csv", "Supplement.csv", "Input.zip")]
DOWNLOADS = {
    "ham10000": Download(
        _DATAVERSE_HOME,
        _DATAVERSE,
        (
            Remote("HAM10000_metadata", "4338392?format=original", "8f85fb1aa29d80a2797247e434deb79d"),
            Remote("HAM10000_images_part_1.zip", "3172585", "4639bfa73ab251610530a97c898e6e46"),
            Remote("HAM10000_images_part_2.zip", "3172584", "da43d6cc50f6613013be07e8986b384b"),
        ),
    ),
    "isic2018-test": Download(
        _DATAVERSE_HOME,
        _DATAVERSE,
        (
            Remote("ISIC2018_Task3_Test_GroundTruth", "6924466?format=original", "2b5663aacc9644740f27e355cf7f369a"),
            Remote("ISIC2018_Task3_Test_Images.zip", "3855824", "0488b6f65849e310857d9207daa55a21"),
        ),
    ),
    "milk10k": Download(  # no checksums are published
        "https://doi.org/10.34970/648456",
        "https://isic-archive.s3.amazonaws.com/challenges/milk10k/",
        tuple(Remote(name, name) for name in _MILK10K),
    ),
}


def locate(data: str | Path) -> Path:
    """DATA as a path. The name of a dataset is downloaded first, unless a file or folder has that name."""
    path = Path(data).expanduser()
    if path.exists():
        return path
    if str(data).lower() in DOWNLOADS:
        return download(str(data).lower())
    names = ", ".join(DOWNLOADS)
    raise LesionlabError(f"{path} does not exist. DATA is a folder, a zip, a label table, or one of {names}.")


def download(name: str) -> Path:
    """The folder that holds the dataset. A file gets its name there only once it is known to be whole."""
    home, base, files = DOWNLOADS[name]
    folder = cache_folder("downloads", name)
    if not all((folder / remote.name).exists() for remote in files):
        remark(f"Downloading {name} into {folder}.\n{SETS[name].terms}")
    by_hand = f"Run the command again, or download the files from {home} and give their folder as DATA."
    for remote in (remote for remote in files if not _is_whole(folder / remote.name, remote)):
        try:
            with scratch(folder) as aside:
                _fetch(base + remote.address, aside / remote.name)
                if not _is_whole(aside / remote.name, remote):
                    fault = "with the wrong checksum" if remote.md5 else "damaged"
                    raise LesionlabError(f"{remote.name} arrived {fault}, and was not kept. {by_hand}")
                (aside / remote.name).replace(folder / remote.name)
        except OSError as error:  # requests' errors among them
            status = getattr(getattr(error, "response", None), "status_code", None)
            cause = f"the server answered {status}" if status else error.strerror or "the connection failed"
            raise LesionlabError(f"Cannot download {remote.name}: {cause}. {by_hand}") from error
    return folder


def _fetch(address: str, path: Path) -> None:
    import requests

    agent = {"User-Agent": f"lesionlab/{__version__}"}
    with requests.get(address, headers=agent, stream=True, timeout=30) as response, path.open("wb") as file:
        response.raise_for_status()
        size = int(response.headers.get("content-length", 0))  # it may be missing, or that of a compressed table
        with progress(f"Downloading {path.name}", size or 1) as advance:
            for block in response.iter_content(1 << 20):
                file.write(block)
                advance(len(block) if file.tell() <= size else 0, f"{file.tell() / 1e6:,.0f} MB")


def _is_whole(path: Path, remote: Remote) -> bool:
    """By its checksum or, without one, by its form: a zip has its index, and a table is not a web page."""
    if not path.exists():
        return False
    with path.open("rb") as file:
        if remote.md5:
            return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest() == remote.md5
        return zipfile.is_zipfile(file) if path.suffix == ".zip" else bool(re.match(rb"[^<\n]*_id\b", file.read(1000)))
