"""Names a family in a spec, and checks that the spec gives what that family takes."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import GetCoreSchemaHandler
from pydantic.alias_generators import to_camel
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import core_schema

from mocnn.api.base import Rule, Spec
from mocnn.api.network import Architecture, Block, Value
from mocnn.registry import Registry

_CODE = r"^.+:[A-Za-z_][A-Za-z0-9_]*$"


class FamilySchema:
    """A family's schema says what a spec may give it, and which defaults it gets."""

    name: str
    searchable = True
    segments = False
    """It labels the voxels of volumes, and does not classify images."""
    space_fields: tuple[str, ...] = ("variables",)
    """The optional fields of a search's space that it takes."""
    required_fields: tuple[str, ...] = ("variables",)
    block_variables: tuple[str, ...] = ()
    gpu_defaults: dict[str, Any] = {}
    """These replace the defaults of its space's fields, in a search that begins with a GPU."""
    search_defaults: dict[str, Any] = {}
    default_models: tuple[dict[str, Any], ...] = ()

    def fill_defaults(self, space: Any) -> None:
        """Write its defaults into the space, so that a later release can't change a search that has begun."""

    def variables(self, space: Any) -> Mapping[str, Sequence[Value]]:
        """Each variable's values, by name. They are sorted, as the API server doesn't keep a mapping's order."""
        return {name: variable.choices for name, variable in sorted((space.variables or {}).items())}

    def architecture(self, values: Mapping[str, Value]) -> Architecture:
        return Architecture(variables=dict(values))

    def values(self, architecture: Architecture) -> Mapping[str, Value]:
        """This undoes `architecture`."""
        return architecture.variables or {}


FAMILY_SCHEMAS: Registry[FamilySchema] = Registry("mocnn.families")


class _Registered:
    """Restricts a string to the names of the registered families that `wanted` accepts."""

    def __init__(self, wanted: Callable[[FamilySchema], bool]) -> None:
        self._wanted = wanted

    def _names(self) -> list[str]:
        return [name for name, family in FAMILY_SCHEMAS.items() if self._wanted(family)]

    def _check(self, name: str) -> str:
        if name not in self._names():
            raise ValueError(f"must be one of {', '.join(self._names())}")
        return name

    def __get_pydantic_core_schema__(self, source: type, handler: GetCoreSchemaHandler) -> core_schema.CoreSchema:
        return core_schema.no_info_after_validator_function(self._check, handler(source))

    def __get_pydantic_json_schema__(self, *_: object) -> JsonSchemaValue:
        return {"type": "string", "enum": self._names()}


FamilyName = Annotated[str, _Registered(lambda _: True)]
SearchableFamily = Annotated[str, _Registered(lambda family: family.searchable)]


class NetworkSection(Spec):
    """The part of a spec that names a family, and perhaps a user's own code."""

    if TYPE_CHECKING:
        model: str | None


CODE_RULES = (
    Rule(
        "model",
        "must be FILE.py:FUNCTION or PACKAGE.MODULE:FUNCTION",
        f"!has(self.model) || self.model.matches('{_CODE}')",
        lambda section: section.model is None or bool(re.fullmatch(_CODE, section.model)),
    ),
)


def code_file(model: str) -> str | None:
    """The file that `model` names, unless it names a module."""
    place = model.rpartition(":")[0]
    return place if place.endswith(".py") else None


def field_rules(field: str, family: str, *, taken_by: list[str], needed_by: list[str]) -> Iterator[Rule]:
    """A field is given only to families that take it, and always to those that need it. `family` is CEL."""
    name = to_camel(field)
    yield Rule(
        name,
        f"is only for a family of {', '.join(taken_by)}",
        f"!has(self.{name}) || {family} in {taken_by}",
        lambda section: getattr(section, field) is None or section.family_name in taken_by,
    )
    if needed_by:
        yield Rule(
            name,
            f"must be given for a family of {', '.join(needed_by)}",
            f"has(self.{name}) || !({family} in {needed_by})",
            lambda section: getattr(section, field) is not None or section.family_name not in needed_by,
        )


BlocksOf = Callable[[Any], tuple[str | None, Iterable[Spec]]]


def block_rules(field: str, family: str, every_block: str, blocks_of: BlocksOf) -> Iterator[Rule]:
    """Blocks have their family's variables and no others. In `every_block`, %s is a test of one block `b`."""

    def rule(name: str, wanted: Sequence[str]) -> Rule:
        def holds(spec: Spec) -> bool:
            found, blocks = blocks_of(spec)
            return found != name or all({each for each, value in block if value} == set(wanted) for block in blocks)

        tests = " && ".join(f"{'' if each in wanted else '!'}has(b.{to_camel(each)})" for each in Block.model_fields)
        message = f"each {name} block takes exactly {', '.join(map(to_camel, wanted))}"
        return Rule(field, message, f"{family} != '{name}' || ({every_block % tests})", holds)

    return (rule(name, each.block_variables) for name, each in FAMILY_SCHEMAS.items() if each.block_variables)
