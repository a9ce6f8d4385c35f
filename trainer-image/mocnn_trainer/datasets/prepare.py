"""Prepares any source, built in or a user's own."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack

from mocnn.api.dataset import DatasetSpec
from mocnn.datasets.layouts.layout import collect
from mocnn.datasets.prepare import prepare_collection
from mocnn.datasets.sources.files import open_files
from mocnn.datasets.sources.in_memory import in_memory
from mocnn.datasets.unknown import add_unknown, collect_unknown
from mocnn.datasets.unlabelled import collect_unlabelled
from mocnn.documents.dataset import Dataset
from mocnn.documents.origin import Ancestor
from mocnn.documents.preprocessing import Fit, Window
from mocnn.store import Store
from mocnn_trainer.context import Context
from mocnn_trainer.datasets.builtin import load_builtin

log = logging.getLogger(__name__)


def prepare(
    spec: DatasetSpec,
    context: Context,
    store: Store,
    *,
    whole: bool = True,
    largest_size: int | None = None,
    fit: Fit = "pad",
    window: Window | None = None,
    unlabelled: str | None = None,
    unknown: str | None = None,
    ancestors: Sequence[Ancestor] = (),
) -> Dataset:
    """A dataset that isn't `whole` is one site's part, in which a class may be rare or missing."""
    with ExitStack() as stack:
        if spec.source.startswith("builtin:"):
            collection = in_memory(load_builtin(spec.source.removeprefix("builtin:"), context.scratch), spec)
        else:
            collection = collect(open_files(spec, context, stack), spec, whole=whole, is_private=not whole)
        more = others = None
        if unlabelled:
            files = open_files(spec.model_copy(update={"source": unlabelled}), context, stack)
            more = collect_unlabelled(files, unlabelled, spec.exclude, collection)
        if unknown:
            files = open_files(spec.model_copy(update={"source": unknown}), context, stack)
            others = collect_unknown(files, unknown, spec.exclude)
        dataset = prepare_collection(
            collection,
            spec,
            context,
            store,
            whole=whole,
            largest_size=largest_size,
            fit=fit,
            window=window,
            unlabelled=more,
            ancestors=ancestors,
        )
        if others:
            add_unknown(others, dataset, context, store)
    log.info("%s %d skipped.", dataset.describe()[-1], dataset.skipped)
    return dataset
