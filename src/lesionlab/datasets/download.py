"""The datasets that have a name, fetched from Harvard Dataverse into the cache."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from lesionlab import __version__
from lesionlab.console import progress, remark
from lesionlab.datasets.public import SETS
from lesionlab.errors import LesionlabError
from lesionlab.files import cache_folder, scratch
from lesionlab.host import quiet

DATAVERSE = "https://dataverse.harvard.edu/api/access/datafile/"
_HOME = "https://doi.org/10.7910/DVN/DBW86T"


class Remote(NamedTuple):
    name: str
    address: str  # after DATAVERSE
    md5: str


DOWNLOADS = {
    "ham10000": (
        Remote("HAM10000_metadata", "4338392?format=original", "8f85fb1aa29d80a2797247e434deb79d"),
        Remote("HAM10000_images_part_1.zip", "3172585", "4639bfa73ab251610530a97c898e6e46"),
        Remote("HAM10000_images_part_2.zip", "3172584", "da43d6cc50f6613013be07e8986b384b"),
    ),
    "isic2018-test": (
        Remote("ISIC2018_Task3_Test_GroundTruth", "6924466?format=original", "2b5663aacc9644740f27e355cf7f369a"),
        Remote("ISIC2018_Task3_Test_Images.zip", "3855824", "0488b6f65849e310857d9207daa55a21"),
    ),
}


@dataclass
class _Bar:
    """The progress bar that pooch asks for, shown in whole percents."""

    advance: Callable[..., None]
    total: int = 0
    received: int = 0
    percent: int = 0

    def update(self, size: int) -> None:
        self.received += size
        percent = min(100, 100 * self.received // self.total) if self.total else 0
        self.advance(percent - self.percent, f"{self.received / 1e6:,.0f} MB")
        self.percent = percent

    def reset(self) -> None:
        self.received = 0

    def close(self) -> None:
        """`progress` closes the bar."""


def locate(data: str | Path) -> Path:
    """DATA as a path. The name of a dataset is downloaded first, unless a file or folder has that name."""
    path = Path(data).expanduser()
    if path.exists():
        return path
    if str(data).lower() in DOWNLOADS:
        return download(str(data).lower())
    names = " and ".join(DOWNLOADS)
    raise LesionlabError(f"{path} does not exist. DATA is a folder, a zip, a label table, or one of {names}.")


def download(name: str) -> Path:
    """The folder that holds the dataset. A file gets its name there only once its checksum is right."""
    import pooch

    folder = cache_folder("downloads", name)
    if not all((folder / remote.name).exists() for remote in DOWNLOADS[name]):
        remark(f"Downloading {name} into {folder}.\n{SETS[name].terms}")
    by_hand = f"Run the command again, or download the files from {_HOME} and give their folder as DATA."
    for remote in DOWNLOADS[name]:
        if (folder / remote.name).exists() and pooch.file_hash(str(folder / remote.name), "md5") == remote.md5:
            continue
        try:
            with progress(f"Downloading {remote.name}", 100) as advance, scratch(folder) as aside:
                agent = {"User-Agent": f"lesionlab/{__version__}"}
                fetch = pooch.HTTPDownloader(progressbar=_Bar(advance), chunk_size=1 << 20, headers=agent)
                with quiet(pooch.get_logger()):
                    pooch.retrieve(
                        DATAVERSE + remote.address, f"md5:{remote.md5}", remote.name, aside, downloader=fetch
                    )
                (aside / remote.name).replace(folder / remote.name)
        except OSError as error:  # requests' errors among them
            status = getattr(getattr(error, "response", None), "status_code", None)
            cause = f"the server answered {status}" if status else error.strerror or "the connection failed"
            raise LesionlabError(f"Cannot download {remote.name}: {cause}. {by_hand}") from error
        except ValueError as error:
            raise LesionlabError(
                f"{remote.name} arrived with the wrong checksum, and was not kept. {by_hand}"
            ) from error
    return folder
