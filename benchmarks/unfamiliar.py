"""Which pictures a model refuses: those that are not skin, and lesions as other cameras show them."""

from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image, ImageDraw, ImageFilter
from runs import run_and_images, sample
from sklearn.datasets import load_sample_images


def not_skin() -> dict[str, list[Image.Image | np.ndarray | Path]]:
    generator = np.random.default_rng(0)
    samples = [path for path in sorted(Path(skimage.data.__file__).parent.iterdir()) if path.suffix in (".png", ".jpg")]

    def text(size: int) -> Image.Image:
        page = Image.new("RGB", (600, 450), tuple(generator.integers(200, 256, 3).tolist()))
        lines = ("".join(generator.choice(list("etaoin shrdlu cmfw"), 90)) for _ in range(450 // size))
        ImageDraw.Draw(page).multiline_text((10, 10), "\n".join(lines), fill="black", font_size=size)
        return page

    return {
        "scikit-image and scikit-learn": [*samples, *load_sample_images().images],
        "text and screenshots": [*map(text, range(10, 50, 5)), *(Path(__file__).parents[1] / "docs").glob("*.png")],
        "noise": [generator.integers(0, 256, (side, side, 3), np.uint8) for side in (16, 64, 128, 256, 512, 1024)],
        "flat colour": [
            Image.new("RGB", (600, 450), name) for name in ("black", "white", "grey", "pink", "tan", "blue")
        ],
    }


def tinted(image: Image.Image, gains: tuple[float, float, float]) -> np.ndarray:
    return (np.asarray(image) * gains).clip(0, 255).astype(np.uint8)


def bordered(image: Image.Image) -> Image.Image:
    inside, (x, y), radius = Image.new("L", image.size), np.divide(image.size, 2), 0.55 * image.height
    ImageDraw.Draw(inside).ellipse((x - radius, y - radius, x + radius, y + radius), 255)
    return Image.composite(image, Image.new("RGB", image.size), inside.filter(ImageFilter.GaussianBlur(1)))


def ruled(image: Image.Image) -> Image.Image:
    image = image.copy()
    draw, (width, height) = ImageDraw.Draw(image), image.size
    draw.line((0.1 * width, 0.9 * height, 0.9 * width, 0.9 * height), "black", width // 200)
    for tick, x in enumerate(np.linspace(0.1 * width, 0.9 * width, 31)):
        draw.line((x, 0.9 * height, x, (0.86 if tick % 5 else 0.82) * height), "black", width // 200)
    return image


CHANGES = {
    "as they are": lambda image: image,
    "warmer (red +12%, blue −15%)": lambda image: tinted(image, (1.12, 1, 0.85)),
    "cooler (red −15%, blue +12%)": lambda image: tinted(image, (0.85, 1, 1.12)),
    "black round border": bordered,
    "ruler": ruled,
    "blurred (σ 2% of the width)": lambda image: image.filter(ImageFilter.GaussianBlur(image.width / 50)),
}


def main() -> None:
    model, split, options = run_and_images(__doc__)
    lesions = sample(split, options)
    changed = {f"lesions, {name}": list(map(change, lesions)) for name, change in CHANGES.items()}
    for name, images in (not_skin() | changed).items():
        statuses = [answer.status for answer in model.stream(images)]
        print(f"{name:<42}{statuses.count('unfamiliar'):>4} of {len(statuses)} unfamiliar")


if __name__ == "__main__":
    main()
