"""An image's keypoints, and whether two images' keypoints show the same patch of skin."""

import zlib
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

LEAST_SIDE = 240
_AREA = 320 * 240  # every image is taken to have this many pixels, whatever its shape
_KEYPOINTS = 300
_LEVELS = 48  # coarse descriptors match as well as fine ones, and pack into a third of the space
_THUMBNAIL_STEP = 3

_CLEAR_MATCH = 0.85  # a match is this much nearer than the runner-up
_TOLERANCE = 4  # pixels
_STILL = 1.5  # pixels
_MOST_TWIST = 21  # 256ths of a turn: how far a stretch can turn one keypoint against the others
_MOST_ZOOM = 10 / 3
_MOST_STRETCH = 2.3  # of one axis against the other: a zoom of 20% on each, in a squeezed image, gives 2
_EDGE = 30  # the variance, in grey levels, over which texture begins to count as an edge
_LEAST_STRENGTH = 0.02
_LEAST_COMPARED = 0.05  # of the wider view
_LEAST_OVERLAP = 0.4  # of the nearer view
_LEAST_AGREEING = 4
_LEAST_LIKENESS = 0.4
_LEAST_LIKENESS_IN_PLACE = 0.5

# A descriptor is 4 × 4 cells of 8 directions. In a mirror, the rows of cells and the directions run the other way.
MIRRORED = np.arange(128).reshape(4, 4, 8)[::-1, :, -np.arange(8)].ravel()


@dataclass(frozen=True)
class Keypoints:
    """An image's SIFT keypoints (Lowe 2004), the most telling first, and what is needed to check an alignment."""

    points: np.ndarray  # (N, 2) float32
    angles: np.ndarray  # (N,) uint8, in 256ths of a turn
    codes: np.ndarray  # (N, 128) uint8 RootSIFT descriptors
    thumbnail: np.ndarray  # grey uint8

    def descriptors(self) -> np.ndarray:
        """(N, 128) float32 of length 1."""
        codes = self.codes.astype(np.float32)
        return codes / np.sqrt(np.einsum("ij,ij->i", codes, codes).clip(min=1))[:, None]

    def pack(self) -> bytes:
        shapes = np.array([len(self.points), *self.thumbnail.shape], dtype=np.int32)
        return zlib.compress(b"".join(array.tobytes() for array in (shapes, *vars(self).values())), 1)

    @classmethod
    def unpack(cls, packed: bytes) -> Keypoints:
        data = np.frombuffer(zlib.decompress(packed), dtype=np.uint8)
        count, height, width = data[:12].view(np.int32)
        points, angles, codes, thumbnail = np.split(data[12:], count * np.cumsum([8, 1, 128]))
        places = points.view(np.float32).reshape(-1, 2)
        return cls(places, angles, codes.reshape(-1, 128), thumbnail.reshape(height, width))


def find_keypoints(image: Image.Image) -> Keypoints:
    """The strongest spots of an RGB image. A blank image has none."""
    scale = np.sqrt(_AREA / (image.width * image.height))
    green = image.getchannel("G")  # pigment and vessels both show best in green
    pixels = cv2.createCLAHE(2.0, (4, 4)).apply(_scaled(green, min(scale, 1)))
    thumbnail = _scaled(green, scale / _THUMBNAIL_STEP)
    spots, descriptors = cv2.SIFT.create(_KEYPOINTS, contrastThreshold=0.02).detectAndCompute(pixels, None)
    found = np.array([(*spot.pt, spot.size, spot.angle, spot.response) for spot in spots], dtype=np.float32)
    x, y, size, angle, response = found.reshape(-1, 5).T
    # The smallest keypoints are the first to be lost when an image is resampled.
    order = np.lexsort((angle, y, x, -response * np.sqrt(size)))[:_KEYPOINTS]
    descriptors = descriptors[order] if spots else np.empty((0, 128))
    roots = np.sqrt(descriptors / descriptors.sum(axis=1, keepdims=True).clip(min=1))
    return Keypoints(
        (np.column_stack([x, y])[order] * max(scale, 1)).astype(np.float32),
        (angle[order] * 256 // 360).astype(np.uint8),
        np.rint(roots * _LEVELS).astype(np.uint8),
        thumbnail,
    )


def same_skin(first: Keypoints, second: Keypoints) -> bool:
    """Whether a shift, turn, zoom, stretch and perhaps a mirror lay one image's keypoints and texture on the other."""
    if min(len(first.points), len(second.points)) < _LEAST_AGREEING:
        return False
    descriptors, others = first.descriptors(), second.descriptors()
    for mirrored in (False, True):
        rows, columns = _matches((descriptors[:, MIRRORED] if mirrored else descriptors) @ others.T)
        ours, theirs = first.points[rows], second.points[columns]
        turns = second.angles[columns] + (first.angles[rows] if mirrored else -first.angles[rows])
        # What stays in place may be the camera's own (a caption, a scale, dust), and must not outvote what moved.
        still = np.abs(ours - theirs).max(axis=1) <= _STILL
        for chosen, least in ((~still, _LEAST_LIKENESS), (still, _LEAST_LIKENESS_IN_PLACE)):
            transform = _alignment(ours[chosen], theirs[chosen], turns[chosen])
            if transform is not None and _likeness(first, second, transform) >= least:
                return True
    return False


def turned_alike(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Whether uint8 angles differ by no more than a stretch of the image explains."""
    return first - second + _MOST_TWIST <= 2 * _MOST_TWIST  # uint8 wraps round, as angles do


def _scaled(image: Image.Image, scale: float) -> np.ndarray:
    return np.asarray(image.resize((max(1, round(image.width * scale)), max(1, round(image.height * scale)))))


def _matches(similarity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows and columns that are each other's best, and clearly so."""
    rows, columns = np.arange(len(similarity)), similarity.argmax(axis=1)
    best = similarity[rows, columns]
    mutual = best >= similarity.max(axis=0)[columns]
    similarity[rows, columns] = 0
    kept = mutual & (1 - best < _CLEAR_MATCH**2 * (1 - similarity.max(axis=1)))
    return rows[kept], columns[kept]


def _alignment(ours: np.ndarray, theirs: np.ndarray, turns: np.ndarray) -> np.ndarray | None:
    """The 2 × 3 affine transform that matched points agree on, if they do so at enough separate places."""
    if len(ours) < _LEAST_AGREEING:
        return None
    # True matches are all turned by about one angle. Without the others, RANSAC seldom needs many draws.
    alike = turned_alike(turns[:, None], turns)
    chosen = alike[alike.sum(axis=1).argmax()]
    ours, theirs = ours[chosen], theirs[chosen]
    if _places(ours, theirs) < _LEAST_AGREEING:
        return None
    transform, inliers = cv2.estimateAffine2D(ours, theirs, ransacReprojThreshold=_TOLERANCE, maxIters=200)
    agreeing = inliers[:, 0] > 0
    if transform is None or _places(ours[agreeing], theirs[agreeing]) < _LEAST_AGREEING:
        return None
    most, least = np.linalg.svdvals(transform[:, :2])
    return transform if most < _MOST_STRETCH * least and _MOST_ZOOM**-2 < most * least < _MOST_ZOOM**2 else None


def _places(ours: np.ndarray, theirs: np.ndarray) -> int:
    """At how many separate places matches lie: SIFT may give one spot several keypoints."""
    return min(len(set(map(tuple, (points // _TOLERANCE).tolist()))) for points in (ours, theirs))


def _likeness(first: Keypoints, second: Keypoints, transform: np.ndarray) -> float:
    """The median local correlation of two aligned images, which a small thing in common cannot raise."""
    linear, shift = transform[:, :2], transform[:, 2]
    centre = np.full(2, (_THUMBNAIL_STEP - 1) / 2)
    small = np.column_stack([linear, (shift + linear @ centre - centre) / _THUMBNAIL_STEP])
    # The comparison is made at the wider view, where both images have the detail.
    near, wide = first.thumbnail.astype(np.float32), second.thumbnail.astype(np.float32)
    if abs(np.linalg.det(linear)) > 1:
        near, wide, small = wide, near, cv2.invertAffineTransform(small)
    size = wide.shape[::-1]
    inside = cv2.warpAffine(np.ones_like(near), small, size) > 0.99
    if inside.sum() < _LEAST_OVERLAP * near.size * abs(np.linalg.det(small[:, :2])):
        return 0  # a strip along an edge may hold nothing but a caption, or the next lesion
    warped = cv2.warpAffine(near, small, size, borderMode=cv2.BORDER_REPLICATE)
    ours, theirs = _texture(warped) * inside, _texture(wide) * inside
    strength = np.sqrt(_blur(ours**2, 3) * _blur(theirs**2, 3))
    compared = inside & (strength > _LEAST_STRENGTH)  # black corners and burnt-out skin say nothing
    if compared.mean() < _LEAST_COMPARED:
        return 0
    return float(np.median(_blur(ours * theirs, 3)[compared] / strength[compared]))


def _texture(pixels: np.ndarray) -> np.ndarray:
    """Fine detail at an even strength, and none near hard edges: rims, captions and hairs look alike anywhere."""
    detail = _blur(pixels, 0.7) - _blur(pixels, 2)
    variance = _blur(detail**2, 2)
    return detail / np.sqrt(variance + 1) / (1 + (variance / _EDGE) ** 2)


def _blur(pixels: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(pixels, (0, 0), sigma)
