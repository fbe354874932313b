"""The papers' networks in Keras, for speed.py: dcnn|lcnet FOLDER documented|fast. It prints images a second."""

import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image
from tensorflow import keras
from tensorflow.keras import layers
from tensorflow.keras.preprocessing.image import ImageDataGenerator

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


task, folder, option = sys.argv[1:]
if option == "fast":
    keras.mixed_precision.set_global_policy("mixed_bfloat16")
body, size, changes = {
    "dcnn": (dcnn, 75, {"rotation_range": 10, "zoom_range": 0.1, "horizontal_flip": True, "vertical_flip": True}),
    "lcnet": (lcnet, 128, {"rotation_range": 320, "zoom_range": 0.5, "width_shift_range": 2, "height_shift_range": 2}),
}[task]
files = sorted(Path(folder).glob("*/*.jpg"))
images = np.stack([Image.open(file).resize((size, size)) for file in files]) / np.float32(255)
labels = np.unique([file.parent.name for file in files], return_inverse=True)[1]

inputs = keras.Input((size, size, 3))
network = keras.Model(inputs, layers.Dense(7, activation="softmax", dtype="float32")(body(inputs)))
network.compile("adam", "sparse_categorical_crossentropy")
batches = ImageDataGenerator(**changes).flow(images, labels, batch_size=32)
for _warm_then_timed in range(2):
    started = time.perf_counter()
    network.fit(batches, verbose=0)
print(len(files) / (time.perf_counter() - started))
