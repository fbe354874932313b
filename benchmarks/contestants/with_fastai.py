"""fastai in the contests of speed.py: TASK FOLDER documented|fast. The last line printed is images a second."""

import sys
import time

from fastai.callback.channelslast import ChannelsLast
from fastai.vision.all import ImageDataLoaders, MixedPrecision, Resize, aug_transforms, get_image_files, vision_learner

task, folder, option = sys.argv[1:]
changes = aug_transforms(flip_vert=True, max_rotate=180)
loaders = ImageDataLoaders.from_folder(
    folder, valid_pct=0.01, bs=32, item_tfms=Resize(224, "squish"), batch_tfms=changes
)
callbacks = [MixedPrecision("bf16"), ChannelsLast()] if option == "fast" else []
learner = vision_learner(loaders, "resnet18.a1_in1k", cbs=callbacks)
learner.unfreeze()
files = get_image_files(folder)

with learner.no_bar(), learner.no_logging():
    for _warm_then_timed in range(2):
        started = time.perf_counter()
        if task == "predict":
            count = len(learner.get_preds(dl=loaders.test_dl(files))[0])
        else:
            learner.fit(1)
            count = len(loaders.train) * 32
print(count / (time.perf_counter() - started))
