"""Drawn lesions of HAM10000's seven classes, for the demo and for tests. They are cartoons, with no medical worth."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from lesionlab.files import atomic, write_csv
from lesionlab.parallel import in_parallel

_CANVAS = 176
_X, _Y = np.meshgrid(*[np.linspace(-1, 1, _CANVAS, dtype=np.float32)] * 2)  # of each canvas pixel
_WIDTH, _HEIGHT = 160, 120
_SITES = ("back", "trunk", "face", "upper extremity", "lower extremity")
_PALE_SKIN, _TAN_SKIN = np.array([238, 196, 186]), np.array([208, 160, 132])

Colour = tuple[int, int, int]
Pattern = Callable[[np.random.Generator], np.ndarray]  # gives a canvas of opacities


def _noise(rng: np.random.Generator, cells: int) -> np.ndarray:
    """A smooth random canvas with about `cells` bumps a side, and a standard deviation near 1."""
    coarse = rng.standard_normal((cells, cells), dtype=np.float32)
    return cv2.resize(coarse, (_CANVAS, _CANVAS), interpolation=cv2.INTER_CUBIC)


def _patches(cells: int, above: float) -> Pattern:
    return lambda rng: ((_noise(rng, cells) - above) * 2.5).clip(0, 1)


def _lines(cells: int, width: float) -> Pattern:
    return lambda rng: (1 - np.abs(_noise(rng, cells)) / width).clip(0, 1)


def _centre(rng: np.random.Generator) -> np.ndarray:
    return (2.2 - np.hypot(_X, _Y) * rng.uniform(6, 9) + 0.2 * _noise(rng, 16)).clip(0, 1)


@dataclass(frozen=True)
class _Look:
    colour: Colour
    ragged: float  # how uneven the border is
    sharp: float  # how abruptly it fades into the skin
    patterns: tuple[tuple[Pattern, Colour], ...]
    age: int


_LOOKS = {
    "akiec": _Look(
        (208, 116, 104), 0.20, 2, ((_patches(44, 0.7), (186, 70, 72)), (_patches(20, 0.7), (244, 226, 196))), 67
    ),
    "bcc": _Look((226, 158, 172), 0.10, 4, ((_lines(9, 0.16), (178, 36, 60)), (_patches(13, 1.1), (84, 90, 122))), 66),
    "bkl": _Look(
        (180, 128, 90), 0.08, 12, ((_lines(20, 0.45), (116, 74, 50)), (_patches(40, 1.4), (246, 232, 196))), 62
    ),
    "df": _Look((168, 114, 98), 0.04, 2, ((_lines(52, 0.4), (140, 92, 72)), (_centre, (240, 220, 214))), 50),
    "mel": _Look((98, 62, 48), 0.22, 6, ((_patches(9, 0.2), (34, 24, 28)), (_patches(8, 0.7), (112, 126, 152))), 60),
    "nv": _Look((142, 90, 58), 0.05, 4, ((_lines(48, 0.55), (88, 52, 36)),), 42),
    "vasc": _Look((184, 62, 96), 0.07, 10, ((_patches(22, 0.1), (116, 24, 74)),), 50),
}


def generate_lesions(folder: Path, lesions_per_class: int = 40, seed: int = 0) -> Path:
    """Write two or three views of each lesion to `folder`/images, and `folder`/labels.csv. Returns `folder`."""
    codes = list(_LOOKS)

    def write_lesion(number: int) -> list[tuple[object, ...]]:
        rng = np.random.default_rng([seed, number])
        code = codes[number % len(codes)]
        canvas = _lesion(rng, _LOOKS[code])
        age = 5 * round(np.clip(rng.normal(_LOOKS[code].age, 14), 15, 90) / 5)
        metadata = (age, rng.choice(["female", "male"]), rng.choice(_SITES), "generated")
        rows: list[tuple[object, ...]] = []
        for view in "abc"[: rng.integers(2, 4)]:
            name = f"generated_{number:04}{view}.jpg"
            with atomic(folder / "images" / name) as partial:
                Image.fromarray(_view(rng, canvas)).save(partial, quality=90)
            rows.append((name, f"lesion_{10_000 * seed + number:04}", code, *metadata))
        return rows

    lesions = in_parallel(write_lesion, range(lesions_per_class * len(codes)))
    header = ("image", "lesion_id", "diagnosis", "age", "sex", "site", "image_type")
    write_csv(folder / "labels.csv", header, [row for rows in lesions for row in rows])
    return folder


def _blend(under: np.ndarray, over: np.ndarray, opacity: np.ndarray) -> np.ndarray:
    opacity = opacity.astype(np.float32)
    return cv2.blendLinear(under, over, 1 - opacity, opacity)


def _flat(colour: np.ndarray) -> np.ndarray:
    return cv2.repeat(colour.clip(0, 255).astype(np.uint8).reshape(1, 1, 3), _CANVAS, _CANVAS)


def _lesion(rng: np.random.Generator, look: _Look) -> np.ndarray:
    """One lesion on its own patch of skin, as a uint8 canvas."""
    # Each lesion leans toward another class, so that a few are hard to tell.
    other = list(_LOOKS.values())[rng.integers(len(_LOOKS))]
    lean = 0.6 * rng.random() ** 3
    inside = _flat((1 - lean) * np.array(look.colour) + lean * np.array(other.colour) + rng.normal(0, 7, 3))
    for source, strength in ((other, lean), (look, rng.uniform(0.7, 1) - lean / 2)):
        for pattern, colour in source.patterns:
            inside = _blend(inside, _flat(colour + rng.normal(0, 6, 3)), pattern(rng) * strength)

    skin = _PALE_SKIN + rng.random() * (_TAN_SKIN - _PALE_SKIN) + rng.normal(0, 4, 3)
    canvas = _blend(_flat(skin), _flat(skin * [0.8, 0.68, 0.62]), 0.7 * _patches(36, 1.5)(rng))
    radius, oval = rng.uniform(0.34, 0.52), rng.uniform(0.8, 1.2)
    distance = np.hypot(_X * oval, _Y / oval) / radius
    distance += (look.ragged + 0.03) * (_noise(rng, 7) + 0.4 * _noise(rng, 20))
    canvas = _blend(canvas, inside, ((1 - distance) * look.sharp + 0.5).clip(0, 1))

    for _ in range(rng.poisson(0.7)):
        start, heading, bend = rng.uniform(0, _CANVAS, 2), rng.normal(0, 60, 2), rng.normal(0, 25, 2)
        along = np.linspace(-1, 1, 16)[:, None]
        hair = (start + along * heading + along**2 * bend).astype(np.int32)
        cv2.polylines(canvas, [hair], False, (96, 72, 60), 1, cv2.LINE_AA)
    grain = 1 + 0.025 * _noise(rng, 6) + 0.02 * _noise(rng, 24) + 0.022 * _noise(rng, 80)
    return cv2.multiply(canvas, cv2.merge([grain] * 3), dtype=cv2.CV_8U)


def _view(rng: np.random.Generator, canvas: np.ndarray) -> np.ndarray:
    """One photograph of a canvas: turned, zoomed, shifted and relit."""
    middle = _CANVAS / 2
    warp = cv2.getRotationMatrix2D((middle, middle), rng.uniform(0, 360), rng.uniform(0.95, 1.25))
    warp[:, 2] = warp[:, 2] + (np.array([_WIDTH, _HEIGHT]) / 2 - middle + rng.uniform(-8, 8, 2))
    pixels = cv2.warpAffine(canvas, warp, (_WIDTH, _HEIGHT), borderMode=cv2.BORDER_REFLECT)
    return cv2.transform(pixels, np.diag(rng.uniform(0.88, 1.04) * rng.uniform(0.97, 1.03, 3)))
