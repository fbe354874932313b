"""A timm DataLoader loop in the contests of speed.py: TASK FOLDER documented|fast. It prints images a second."""

import os
import sys
import time

import timm
import torch
from PIL import Image
from timm.data import ImageDataset, create_transform, resolve_model_data_config

task, folder, option = sys.argv[1:]
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
layout = torch.channels_last if option == "fast" else torch.contiguous_format
network = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=7).to(device, memory_format=layout)
network.train(task == "resnet")
transform = create_transform(**resolve_model_data_config(network), is_training=network.training, vflip=0.5)

if task == "one":
    with torch.inference_mode():
        print(network(transform(Image.open(folder).convert("RGB"))[None].to(device)).softmax(dim=1).max().item())
    sys.exit()

loader = torch.utils.data.DataLoader(
    ImageDataset(folder, transform=transform),
    batch_size=32,
    shuffle=network.training,
    num_workers=os.cpu_count(),
    persistent_workers=True,
    pin_memory=device.type == "cuda",
)
optimizer = torch.optim.AdamW(network.parameters())
for _warm_then_timed in range(2):
    started = time.perf_counter()
    for images, labels in loader:
        with torch.autocast(device.type, torch.bfloat16, option == "fast"), torch.inference_mode(not network.training):
            logits = network(images.to(device, memory_format=layout, non_blocking=True))
        if network.training:
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(logits.float(), labels.to(device)).backward()
            optimizer.step()
    logits.sum().item()  # waits for a GPU
print(len(loader.dataset) / (time.perf_counter() - started))
