"""Where labelled images come from, and how they are split."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from mocnn.api.base import Rule, Spec
from mocnn.api.trainer import ObjectName

BUILTIN_DATASETS = ("digits", "cifar10", "cifar100", "fashion-mnist")


REMOTE_SOURCE = (
    rf"^(builtin:({'|'.join(BUILTIN_DATASETS)})|s3://[a-z0-9][-.a-z0-9]+(/.*)?|pvc://[a-z0-9][-.a-z0-9]*(/.*)?)$"
)


SOURCE_FORMS = f"s3://BUCKET/PATH, pvc://CLAIM/PATH or builtin:{'|'.join(BUILTIN_DATASETS)}"


LONGEST_TEXT, LONGEST_PATTERN = 256, 4096
Text = Annotated[str, Field(min_length=1, max_length=LONGEST_TEXT)]
Tables = Annotated[str, Field(min_length=1, max_length=LONGEST_PATTERN)]
_FURTHER_SOURCES = ("unlabelled", "unknown")


class _Source(Spec):
    """These fields have a class of their own so that they come first in the reference."""

    source: str = Field(min_length=1, max_length=1024)
    """s3://BUCKET/PATH, pvc://CLAIM/PATH, builtin:digits|cifar10|cifar100|fashion-mnist or, for `mocnn run`, a path
    relative to the manifest. It names a folder, or a zip or tar file."""
    secret_name: ObjectName | None = None
    """A Secret with the endpoint and key for an s3:// source, if they differ from mocnn-storage's."""
    image_size: int | None = Field(default=None, ge=4, le=512)
    """The side of the square that images are fitted to. In a pretrained search it is by default their usual long side,
    up to the largest resolution. Otherwise it is their own if all share one up to 64, or else 64. In a federation,
    the model decides it."""
    validation_fraction: float = Field(default=0.2, gt=0, le=0.5)
    """The share, of what the test split leaves, that scores candidates. Unused if the data has a validation split."""
    test_fraction: float = Field(default=0.1, gt=0, le=0.5)
    """The share held out to score final models. Unused if the data has a test split."""


class Layout(Spec):
    """A layout says which files hold a source's images, classes, groups and splits."""

    table: Tables | None = None
    """The table that holds the labels. For several, a pattern such as `*/meta.csv`, or names with bars between them.
    By default it is found."""
    side_table: Tables | None = None
    """More tables, named in the same way, that give splits and groups, and the class of any image that has none. By
    default they are found."""
    file_column: Text | None = None
    """The table's column that names the image."""
    label_column: Text | None = None
    """The table's column that holds the class."""
    multi_label: bool | None = None
    """Whether an image has any number of classes, which a federation refuses. By default it has one, unless a table
    can mean nothing else."""
    label_separator: Text | None = None
    """What parts the classes in one cell of a multi-label table. By default it is found."""
    group_column: Text | None = None
    """Images that share a value in this column, such as a patient's, stay on one side of each split."""
    split_column: Text | None = None
    """The table's column that holds the split: `train`, `val` or `test`, or true and false as under `is_valid`."""
    class_from_name: Text | None = None
    """A regular expression whose first group finds the class in a file's name."""
    class_folder: int | None = Field(default=None, ge=1, le=100)
    """The level of the folders that name the classes. Those directly in the source are at 1."""
    exclude: list[Text] | None = Field(default=None, max_length=1000)
    """Patterns, such as `*.png` or `extra/`, of files and folders to leave out."""
    exclude_labels: list[Text] | None = Field(default=None, max_length=1000)
    """Classes to leave out. Their images go too, unless the dataset is multi-label."""
    group_by_folder: bool | None = None
    """Whether the images in each subfolder stay on one side of each split. By default they do in a class that has
    five subfolders or more."""

    rules: ClassVar[tuple[Rule, ...]] = (
        Rule(
            "table",
            "give at most one of table, classFromName and classFolder",
            "[has(self.table), has(self.classFromName), has(self.classFolder)].filter(given, given).size() <= 1",
            holds=lambda spec: (
                len([each for each in (spec.table, spec.class_from_name, spec.class_folder) if each]) <= 1
            ),
        ),
    )


class DatasetSpec(Layout, _Source):
    """A source of labelled images, with the settings that say how to read and split it."""

    @property
    def layout(self) -> Layout:
        return Layout(**{name: getattr(self, name) for name in Layout.model_fields})

    @property
    def fractions(self) -> dict[Literal["train", "validation", "test"], float]:
        """They are in the order in which the splits are held out."""
        return {"test": self.test_fraction, "validation": self.validation_fraction}

    rules = (
        *Layout.rules,
        # A path is fine for `mocnn run`, which checks the other forms when it resolves the source.
        Rule("source", f"must be {SOURCE_FORMS}", f"self.source.matches('{REMOTE_SOURCE}')"),
    )

    @property
    def sources(self) -> dict[str, str]:
        """Returns each source by its field's name."""
        return {"source": self.source}


class SearchDataset(DatasetSpec):
    """A source of labelled images, with the settings that say how to read and split it."""

    unlabelled: str | None = Field(default=None, min_length=1, max_length=1024)
    """For pretrained: a source of more images, with no labels. The teacher labels them for the small networks."""
    unknown: str | None = Field(default=None, min_length=1, max_length=1024)
    """A source of images that are of none of the classes. The models learn to say so of images like them."""

    rules = (
        *DatasetSpec.rules,
        *(
            Rule(
                name,
                "must be s3://BUCKET/PATH, or pvc://CLAIM/PATH on the claim of source",
                f"!has(self.{name}) || self.{name}.startsWith('s3://') || self.{name}.startsWith('pvc://') "
                f"&& self.source.startsWith('pvc://') && self.{name}.split('/', 4)[2] == self.source.split('/', 4)[2]",
            )
            for name in _FURTHER_SOURCES
        ),
    )

    @property
    def labelled(self) -> DatasetSpec:
        return DatasetSpec(**self.model_dump(exclude=set(_FURTHER_SOURCES)))

    @property
    def sources(self) -> dict[str, str]:
        return super().sources | {name: source for name in _FURTHER_SOURCES if (source := getattr(self, name))}
