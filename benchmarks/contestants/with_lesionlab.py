"""lesionlab in the contests of speed.py: TASK FOLDER OPTION. The last line printed is images a second."""

import sys
import time

import lesionlab

RESNET = {"network": "resnet18.a1_in1k", "size": 224, "freeze": 0, "layer_decay": 1, "oversample": 0, "views": 1}


def train(task: str, folder: str, precision: str) -> float:
    from lesionlab.splits.loading import load_dataset
    from lesionlab.splits.split import Split
    from lesionlab.steps.fitting import examples
    from lesionlab.tables.options import ReadOptions
    from lesionlab.training.loop import train_network

    settings = {"epochs": 2, "precision": precision, "per_class": 0, "batch_size": 32}
    recipe = lesionlab.load_recipe(*(("quick", settings | RESNET) if task == "resnet" else (task, settings)))
    dataset = load_dataset(folder, ReadOptions(second_photographs=False))
    dataset.rows["side"] = "train"
    _, history = train_network(
        recipe, examples(Split(dataset, {"train": dataset.rows.index.to_numpy()}, dataset.classes), recipe, "train")
    )
    return history[-1]["images_per_second"]


def predict(folder: str, model_file: str) -> float:
    model = lesionlab.load_model(model_file)
    next(model.stream(folder))
    started = time.perf_counter()
    return len(model.predict(folder)) / (time.perf_counter() - started)


if __name__ == "__main__":
    task, folder, option = sys.argv[1:]
    print(predict(folder, option) if task == "predict" else train(task, folder, option))
