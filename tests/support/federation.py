"""The trainer's own server and sites in one process, joined by function calls."""

import copy
import re
import tempfile
from contextlib import contextmanager
from pathlib import Path

import torch

from mocnn.api.federation import FederatedTraining
from mocnn.images import decode
from mocnn.kinds.federation.advance import participations, plan_of
from mocnn.kinds.federation.network import given_network
from mocnn.store import DirectoryStore
from mocnn_trainer.federated.pooling import pooled_test_score
from mocnn_trainer.federated.server import Server
from mocnn_trainer.federated.site import Site
from mocnn_trainer.tasks.site import open_dataset
from tests.support.devices import BEST
from tests.support.specs import federation
from tests.support.tasks import context_for

CPU = torch.device("cpu")
CUSTOM_MODEL = """
from torch import nn

def build(*, classes, image_size, width):
    twice = nn.Linear(width, width)
    pixels = nn.Linear(3 * image_size**2, width)
    return nn.Sequential(nn.Flatten(), pixels, twice, nn.ReLU(), twice, nn.Linear(width, classes))
"""


def plan_for(spec, asset=None):
    network = given_network(spec.model).model_copy(update={"asset": asset})
    return plan_of(spec, network)


@contextmanager
def simulate(meddle=lambda call, replies: replies, saved=None, asset=None, asset_file=None, device=BEST, **changes):
    """Yields the server. `meddle` sees every call's replies, and may change them."""
    spec = FederatedTraining.model_validate(federation(**changes)).spec
    sites, prepared, device = {}, [], torch.device(device)

    def dataset_for(task, call):
        if not (prepared and task.share and not call.network.segments):
            prepared.append(open_dataset(task, call, context_for(task, DirectoryStore(Path(scratch))), device))
            return prepared[-1]
        twin = copy.copy(prepared[0])  # simulated sites would each decode the same images
        twin.task = task
        return twin

    def ask(call, variants, _):
        for task in participations(spec):
            if task.site not in sites:
                dataset = dataset_for(task, call)
                sites[task.site] = Site(task.site, dataset, call.network, device, lambda: None, asset_file)
        return meddle(call, {name: site.reply(call, variants) for name, site in sites.items()})

    with tempfile.TemporaryDirectory() as scratch:
        yield Server(plan_for(spec, asset), ask, saved, asset_file)


def play_for(server, epochs):
    """Plays until the next round would pass that total of local epochs, undone ones included. Gives the test score."""
    rounds = server.record.rounds
    while sum(each.local_epochs for each in rounds) + server.tuner.local_training(len(rounds) + 1).epochs <= epochs:
        server.play_round()
    return pooled_test_score(server.test()[0])


def assert_no_images_in(store, before, files):
    """Looks through every object not among `before` for the files, their names, and their pixels in two types."""
    pixels = [decode(content, 8) for content in files.values()]
    planes = [(each[..., 0] / 255).astype("float32") for each in pixels]
    traces = [
        *files.values(),
        *(name.rpartition("/")[2].encode() for name in files),
        *(each.tobytes() for each in (*pixels, *planes)),
    ]
    entries = set(store.entries("")) - before
    assert any(entry.key.endswith("update.safetensors") for entry in entries)
    for entry in entries:
        assert re.search(r"\.(json|safetensors|onnx)$|reference\.png$|attempts/health-check$", entry.key)
        content = store.read(entry.key) or b""
        assert not any(trace in content for trace in traces), entry.key
