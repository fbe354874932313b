"""The DCNN in Keras, for race.py: ARRAYS.npz TARGET SECONDS. It stops at the target or the time."""

import sys
from itertools import count

import numpy as np
from keras_papers import Clock, ready
from sklearn.metrics import balanced_accuracy_score
from tensorflow import keras

STEPS_BETWEEN_SCORES = 150

arrays, target, limit = np.load(sys.argv[1]), float(sys.argv[2]), float(sys.argv[3])
keras.utils.set_random_seed(0)
network, batches = ready("dcnn", arrays["train"], arrays["train_labels"])
parts = np.array_split(arrays["validation"] / np.float32(255), 50)
clock, scores = Clock(), []


def score(_epoch, _logs):
    answers = np.concatenate([network.predict_on_batch(part).argmax(axis=1) for part in parts])
    scores.append(balanced_accuracy_score(arrays["validation_labels"], answers))
    print(f"The DCNN in Keras: at best {max(scores):.3f} after {sum(clock.seconds):.0f} s", flush=True)
    network.stop_training = max(scores) >= target or sum(clock.seconds) >= limit


network.fit(
    (next(batches) for _ in count()),
    epochs=sys.maxsize,
    steps_per_epoch=STEPS_BETWEEN_SCORES,
    callbacks=[clock, keras.callbacks.LambdaCallback(on_epoch_end=score)],
    shuffle=False,
    verbose=0,
)
