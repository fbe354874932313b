"""Whether heat maps point at the evidence: hiding their hottest tenth, and moving the lesion off centre."""

import numpy as np
from PIL import Image, ImageFilter
from runs import run_and_images, sample

CORNERS = ((0, 0), (0, 1), (1, 0), (1, 1))


def hidden(image: Image.Image, mask: np.ndarray) -> Image.Image:
    plain = Image.new("RGB", image.size, tuple(np.median(image, axis=(0, 1)).astype(int).tolist()))
    soft = Image.fromarray(mask).convert("L").resize(image.size).filter(ImageFilter.GaussianBlur(1))
    return Image.composite(plain, image, soft)


def off_centre(image: Image.Image, lower: int, right: int) -> Image.Image:
    """The image in one corner of a frame half as large again, with its edge's colour around it."""
    pixels = np.asarray(image)
    skin = np.median(np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]]), axis=0).astype(int)
    frame = Image.new("RGB", (image.width * 3 // 2, image.height * 3 // 2), tuple(skin.tolist()))
    fade = Image.new("L", image.size)
    fade.paste(255, (image.width // 16, image.height // 16, image.width * 15 // 16, image.height * 15 // 16))
    corner = (right * image.width // 2, lower * image.height // 2)
    frame.paste(image, corner, fade.filter(ImageFilter.GaussianBlur(image.width / 40)))
    return frame


def main() -> None:
    model, split, options = run_and_images(__doc__)
    images, generator = sample(split, options), np.random.default_rng(0)
    answers = list(model.stream(images, heatmaps=True, withhold=False))
    hottest = [answer.heatmap > np.quantile(answer.heatmap, 0.9) for answer in answers]
    # The same shape at a random place, so that only the place differs.
    anywhere = [np.roll(mask, generator.integers(0, len(mask), 2), (0, 1)) for mask in hottest]
    for name, masks in (("hottest", hottest), ("a random", anywhere)):
        after = model.stream(list(map(hidden, images, masks, strict=True)), withhold=False)
        falls = [
            a.probabilities[a.diagnosis] - b.probabilities[a.diagnosis] for a, b in zip(answers, after, strict=True)
        ]
        error = np.std(falls) / len(falls) ** 0.5
        print(f"Hiding {name} tenth lowers the diagnosis's probability by {np.mean(falls):.3f} ± {error:.3f}")

    corners = [CORNERS[number % 4] for number in range(len(images))]
    moved = [off_centre(image, *corner) for image, corner in zip(images, corners, strict=True)]
    heats = [answer.heatmap for answer in model.stream(moved, heatmaps=True, withhold=False)]
    quarters = [heat.reshape(2, len(heat) // 2, 2, -1).sum(axis=(1, 3)) for heat in heats]
    followed = np.mean([sums[corner] == sums.max() for sums, corner in zip(quarters, corners, strict=True)])
    print(f"The lesion's quarter of the frame is the hottest in {followed:.0%} of {len(images)} images (chance: 25%)")


if __name__ == "__main__":
    main()
