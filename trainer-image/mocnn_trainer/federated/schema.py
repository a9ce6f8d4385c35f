"""What the network must take and give, so that every site's data fits it."""

import numpy as np

from mocnn.api.errors import InputError
from mocnn.api.text import some
from mocnn.datasets.collection import case_twins, invalid
from mocnn.documents.exchange import DataSchema, Network

_PATCH_STEP, _SMALLEST_PATCH, _LARGEST_PATCH = 16, 32, 96


def agree(offers: dict[str, DataSchema], network: Network) -> DataSchema:
    classes = sorted({name for offer in offers.values() for name in offer.classes})
    if complaint := case_twins(classes):
        raise disagreement(complaint)
    if len(classes) < 2:
        raise invalid(f"All sites together hold only the class {classes[0]}.")
    if len(channels := {offer.shape[0] for offer in offers.values()}) > 1:
        counts = ", ".join(f"{name} has {offer.shape[0]}" for name, offer in offers.items())
        raise disagreement(f"The sites' volumes differ in their number of channels: {counts}.")
    if not network.segments:
        windows = [offer.window for offer in offers.values() if offer.window]
        widest = (min(low for low, _ in windows), max(high for _, high in windows)) if windows else None
        return DataSchema(classes=classes, shape=max(offer.shape for offer in offers.values()), window=widest)

    _check_labels_meet(offers)
    spacings = np.array([offer.spacing for offer in offers.values()])
    spacing = np.median(spacings, axis=0)
    typical = np.median([offer.shape[1:] for offer in offers.values()] * spacings, axis=0) / spacing
    patch = (typical // _PATCH_STEP * _PATCH_STEP).clip(_SMALLEST_PATCH, _LARGEST_PATCH).astype(int).tolist()
    return DataSchema(
        classes=sorted({"0", *classes}, key=int),
        shape=[*channels, *(network.patch_size or patch)],
        spacing=[float(f"{step:.5g}") for step in spacing],
    )


def _check_labels_meet(offers: dict[str, DataSchema]) -> None:
    """Sites that share no label, not even through a third, most likely mark one thing with different numbers."""
    marks = {site: found for site, offer in offers.items() if (found := set(offer.classes) - {"0"})}
    reached = set(next(iter(marks.values()), ()))
    for _ in marks:
        reached = reached.union(*(found for found in marks.values() if found & reached))
    if apart := [site for site, found in marks.items() if not found & reached]:
        first, other = (f"{site} marks {some(sorted(marks[site], key=int))}" for site in (next(iter(marks)), apart[0]))
        raise disagreement(f"The sites share no label: {first}, and {other}. Give each class one number everywhere.")


def check_fit(offer: DataSchema, terms: DataSchema) -> None:
    """It is for a site that joins after the terms were agreed."""
    advice = "Apply the resource anew, with minSites left out until every site has joined."
    if strangers := sorted(set(offer.classes) - set(terms.classes)):
        raise disagreement(f"This site joined late, with classes that no other has: {some(strangers)}. {advice}")
    if offer.shape[0] != terms.shape[0]:
        raise disagreement(f"This site's volumes have {offer.shape[0]} channels, and the others' {terms.shape[0]}.")


def disagreement(message: str) -> InputError:
    return InputError("SitesDisagree", message)
