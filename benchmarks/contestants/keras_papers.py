"""The papers' networks and augmentation in Keras."""

import time

from tensorflow import keras
from tensorflow.keras import layers
from tensorflow.keras.preprocessing.image import ImageDataGenerator

SIZES = {"dcnn": 75, "lcnet": 128}
CHANGES = {
    "dcnn": {"rotation_range": 10, "zoom_range": 0.1, "horizontal_flip": True, "vertical_flip": True},
    "lcnet": {"rotation_range": 320, "zoom_range": 0.5, "width_shift_range": 2, "height_shift_range": 2},
}
MODULES = [
    [(64, 92, 128, 16, 32, 32), (128, 128, 192, 32, 96, 64)],
    [
        (192, 96, 208, 16, 48, 64),
        (160, 112, 224, 24, 64, 64),
        (128, 128, 256, 24, 64, 64),
        (112, 144, 288, 32, 64, 64),
        (256, 160, 320, 32, 128, 128),
    ],
    [(256, 160, 320, 32, 128, 128), (384, 192, 384, 48, 128, 128)],
]


class Clock(keras.callbacks.Callback):
    """Each epoch's seconds, up to its last step. After that `fit` can idle for up to a minute, which is not counted."""

    def __init__(self):
        super().__init__()
        self.seconds = []

    def on_epoch_begin(self, epoch, logs=None):
        self.seconds.append(0.0)
        self.started = time.perf_counter()

    def on_train_batch_end(self, batch, logs=None):
        self.seconds[-1] = time.perf_counter() - self.started


def dcnn(x):
    for filters in (256, 128, 64):
        x = layers.MaxPool2D()(layers.Conv2D(filters, 3, activation="relu")(x))
        x = layers.Dropout(0.2)(layers.BatchNormalization()(x))
    return layers.Dense(32, activation="relu")(layers.Flatten()(x))


def lcnet(x):
    def convolve(x, filters, kernel, stride=1):
        return layers.Conv2D(filters, kernel, stride, "same", activation="relu")(x)

    def down(x):
        return layers.BatchNormalization()(layers.MaxPool2D(3, 2, "same")(x))

    x = convolve(convolve(down(convolve(x, 64, 7, 2)), 64, 1), 192, 3)
    for modules in MODULES:
        x = down(x)
        for one, to_three, three, to_five, five, pool in modules:
            wide = [convolve(convolve(x, to_three, 1), three, 3), convolve(convolve(x, to_five, 1), five, 5)]
            x = layers.Concatenate()([convolve(x, one, 1), *wide, convolve(layers.MaxPool2D(3, 1, "same")(x), pool, 1)])
    return layers.Dropout(0.4)(layers.Dense(4096, activation="relu")(layers.Flatten()(layers.MaxPool2D()(x))))


def ready(paper, images, labels):
    """The compiled network, and its augmented batches of these uint8 images."""
    inputs = keras.Input(images.shape[1:])
    features = {"dcnn": dcnn, "lcnet": lcnet}[paper](inputs)
    network = keras.Model(inputs, layers.Dense(7, activation="softmax", dtype="float32")(features))
    network.compile("adam", "sparse_categorical_crossentropy")
    return network, ImageDataGenerator(rescale=1 / 255, **CHANGES[paper]).flow(images, labels, batch_size=32)
