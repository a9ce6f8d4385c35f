"""Groups of named tensors, flattened into the one level of names that a safetensors file has."""

from torch import Tensor

Weights = dict[str, Tensor]
Groups = dict[str, Weights]


def nest(groups: Groups) -> Weights:
    return {f"{group}/{name}": value for group, weights in groups.items() for name, value in weights.items()}


def unnest(tensors: Weights) -> Groups:
    groups: Groups = {}
    for key, value in tensors.items():
        group, _, name = key.partition("/")
        groups.setdefault(group, {})[name] = value
    return groups
