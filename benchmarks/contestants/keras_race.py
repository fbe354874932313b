"""The DCNN in Keras, for race.py: ARRAYS.npz TARGET SECONDS. It stops at the target or the time."""

import sys
import time

import numpy as np
from keras_papers import ready
from sklearn.metrics import balanced_accuracy_score
from tensorflow import keras

STEPS_BETWEEN_SCORES = 150

arrays, target, limit = np.load(sys.argv[1]), float(sys.argv[2]), float(sys.argv[3])
keras.utils.set_random_seed(0)
network, batches = ready("dcnn", arrays["train"], arrays["train_labels"])
seconds = best = 0
while seconds < limit and best < target:
    started = time.perf_counter()
    network.fit((next(batches) for _ in range(STEPS_BETWEEN_SCORES)), steps_per_epoch=STEPS_BETWEEN_SCORES, verbose=0)
    seconds += time.perf_counter() - started
    answers = network.predict(arrays["validation"] / np.float32(255), verbose=0).argmax(axis=1)
    best = max(best, balanced_accuracy_score(arrays["validation_labels"], answers))
    print(f"The DCNN in Keras: at best {best:.3f} after {seconds:.0f} s", flush=True)
