"""Made-up patches of skin, and photographs of them whose relations are known."""

from io import BytesIO

import cv2
import numpy as np
from PIL import Image, ImageDraw

SIZE = (200, 150)


def skin(seed):
    """A dark spot in the middle of pink, like every other but for its texture. 300 × 300."""
    random = np.random.default_rng(seed)
    texture = sum(
        np.asarray(Image.fromarray(random.standard_normal((cells, cells), dtype=np.float32)).resize((300, 300)))
        for cells in (25, 50, 80)
    )
    spot = np.clip(3 - np.hypot(*np.mgrid[-150:150, -150:150]) / 18, 0, 1)
    shade = (1 - 0.5 * spot) * (1 + 0.03 * texture)
    return Image.fromarray((shade[..., None] * [215, 170, 160]).clip(0, 255).astype(np.uint8))


def photograph(seed, angle=0, zoom=1.0, light=1.0):
    width, height = (side / zoom / 2 for side in SIZE)
    turned = skin(seed).rotate(angle, Image.Resampling.BICUBIC)
    view = turned.resize(SIZE, box=(150 - width, 150 - height, 150 + width, 150 + height))
    return view.point(lambda value: value * light)


def encoded(image, form="JPEG", quality=90):
    saved = BytesIO()
    image.save(saved, form, quality=quality)
    return saved.getvalue()


def through_a_dermatoscope(image):
    """With a black round border, a ruler and a caption, the same on every image."""
    border = Image.new("L", image.size)
    ImageDraw.Draw(border).circle((102, 74), 92, fill=255)
    image = Image.composite(image, Image.new("RGB", image.size), border)
    draw = ImageDraw.Draw(image)
    for tick in range(12):
        draw.line([(50 + 9 * tick, 140), (50 + 9 * tick, 134 - 6 * (tick % 5 == 0))], fill="black")
    draw.text((45, 6), "Clinic 7, room 12B", fill="white", font_size=13)
    return image


def augmented(image, random, turn=40, shear=0.2, fill="nearest"):
    """As Keras's `ImageDataGenerator` alters an image, with shifts and zooms of 0.2, and flips. Angles are degrees."""
    turn, shear = np.radians(random.uniform(-1, 1, 2) * [turn, shear])
    rotation = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    stretch = np.diag(random.uniform(0.8, 1.2, 2) * random.choice([-1, 1], 2))
    linear = rotation @ [[1, -np.sin(shear)], [0, np.cos(shear)]] @ stretch
    size = np.array(image.size)
    centre = (size - 1) / 2
    shift = centre - linear @ centre + rotation @ (random.uniform(-0.2, 0.2, 2) * size)
    border = {"nearest": cv2.BORDER_REPLICATE, "reflect": cv2.BORDER_REFLECT, "constant": cv2.BORDER_CONSTANT}[fill]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    warp = np.column_stack([linear, shift])
    return Image.fromarray(cv2.warpAffine(np.asarray(image), warp, image.size, flags=flags, borderMode=border))
