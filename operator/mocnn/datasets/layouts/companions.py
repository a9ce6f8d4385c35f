"""Notices files that lie among a dataset's photos and change what it is: masks, boxes and dead links."""

import re
from collections import Counter

from mocnn.api.text import some
from mocnn.datasets.collection import AmbiguityError, Readings, invalid
from mocnn.datasets.layouts.columns import detection
from mocnn.datasets.layouts.names import SPLIT_WORDS, file_name, folder_of, is_generic, stem, suffix
from mocnn.datasets.layouts.tree import Tree
from mocnn.images import is_image

_MASK_ENDING = re.compile(r"[ _.-](mask|seg|segmentation|gt)([ _-]?\d+)?$", re.IGNORECASE)
_MASK_FOLDER = re.compile(r"masks?|segmentations?|annotations|labels|gt|ground[ _-]?truth", re.IGNORECASE)
_COCO = re.compile(r"(.*coco.*|instances_.*|annotations)\.json", re.IGNORECASE)
_THROUGHOUT = 0.5


def check_links(links: list[str], tree: Tree) -> None:
    """A link that stands among folders may be a class or a split, which would vanish."""
    lost = [link for link in links if not re.search(r"\.\w{2,4}$", link) and not tree.images_in(folder_of(link))]
    if lost:
        raise invalid(
            f"These links lead nowhere, or are in an archive, where links are not followed: {some(lost)}. Put the "
            "folders themselves there (`tar --dereference` does), or list the links in dataset.exclude."
        )


def check_masks(tree: Tree) -> None:
    """Refuses images that come in pairs throughout, of which one is likely a mask."""
    images = list(tree.images_below(""))
    stems = Counter(map(stem, images))
    keep_all: Readings = {"All are photos": {"exclude": []}}

    paired = [path for path in images if stems[stem(path)] > 1]
    if len(paired) > _THROUGHOUT * len(images):
        kinds = [kind for kind, _ in Counter(map(suffix, paired)).most_common(3)]
        twins = [path for path in paired if stem(path) == stem(paired[0])]
        without: Readings = {f"Leave out the .{kind} files": {"exclude": [f"*.{kind}"]} for kind in kinds}
        raise AmbiguityError(
            f"Most images come in pairs, such as {' and '.join(twins)}. It is unclear whether one kind are masks.",
            without | keep_all,
        )

    masks: dict[str, str] = {}  # an example, by the pattern that leaves it out
    for name in stems:
        if (ending := _MASK_ENDING.search(name)) and name[: ending.start()] in stems:
            masks.setdefault(f"*{ending[0][0]}{ending[1]}*.*", name)
    for folder in tree.all_filled():
        beside = (file_name(each) for each in tree.filled(folder_of(folder))) if _is_of_masks(folder) else ()
        if any(map(is_generic, beside)):  # beside images/, and so no class of people who wear one
            masks.setdefault(f"{file_name(folder)}/", folder)
    if masks:
        raise AmbiguityError(
            f"It is unclear whether {min(masks.values())} and the like are masks. mocnn gives each whole image one "
            "class, and does not segment photos.",
            {"Leave them out": {"exclude": sorted(masks)}, **keep_all},
        )


def _is_of_masks(folder: str) -> bool:
    return bool(_MASK_FOLDER.fullmatch(file_name(folder)))


def check_boxes(paths: list[str]) -> None:
    """Says so if a source that has no classes is laid out as COCO, Pascal VOC or YOLO."""
    if coco := [path for path in paths if _COCO.fullmatch(file_name(path))]:
        raise detection(f"There is {coco[0]}")
    if len(found := sidecars(paths)) > _THROUGHOUT * len({file_name(stem(path)) for path in paths if is_image(path)}):
        raise detection(f"Each image has a file of annotations, such as {found[0]}")


def sidecars(paths: list[str]) -> list[str]:
    """The files of boxes or captions that are named after an image."""
    texts = [path for path in paths if suffix(path) in ("csv", "json", "txt", "xml")]
    images = {file_name(stem(path)) for path in paths if is_image(path)} - {*SPLIT_WORDS} if texts else set()
    return [path for path in texts if file_name(stem(path)) in images]
