"""The papers' networks in Keras, for speed.py: dcnn|lcnet FOLDER documented|fast. It prints images a second."""

import sys
from pathlib import Path

import numpy as np
from keras_papers import SIZES, Clock, ready
from PIL import Image
from tensorflow import keras

task, folder, option = sys.argv[1:]
if option == "fast":
    keras.mixed_precision.set_global_policy("mixed_bfloat16")
files = sorted(Path(folder).glob("*/*.jpg"))
images = np.stack([Image.open(file).resize((SIZES[task],) * 2) for file in files])
network, batches = ready(task, images, np.unique([file.parent.name for file in files], return_inverse=True)[1])
clock = Clock()
network.fit(batches, epochs=2, callbacks=[clock], verbose=0)
print(len(files) / clock.seconds[-1])
