"""Prints each GPU's name and fault as JSON, for `mocnn run`, which never imports torch."""

import json

import torch

from mocnn_trainer.training.device import gpu_fault

if __name__ == "__main__":
    indices = range(torch.cuda.device_count() if torch.cuda.is_available() else 0)
    gpus = [{"name": torch.cuda.get_device_name(i), "fault": gpu_fault(torch.device("cuda", i))} for i in indices]
    print(json.dumps(gpus))
