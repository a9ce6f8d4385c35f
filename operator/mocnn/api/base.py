"""What all models share: camelCase JSON, content digests, and rules that hold in both CEL and Python."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, GetCoreSchemaHandler, WithJsonSchema, model_validator
from pydantic.alias_generators import to_camel
from pydantic.config import JsonDict
from pydantic_core import CoreSchema, PydanticCustomError, to_jsonable_python

_NESTED_SCHEMAS = {"schema", "fields", "items_schema", "values_schema", "choices", "arguments_schema"}


def _stop_at_first_fault(schema: Any) -> None:
    """A collection of millions of wrong values would otherwise give gigabytes of errors."""
    if isinstance(schema, dict):
        if schema.get("type") in ("list", "tuple", "set", "frozenset", "dict"):
            schema["fail_fast"] = True
        for name in schema.keys() & _NESTED_SCHEMAS:
            _stop_at_first_fault(list(schema[name].values()) if name == "fields" else schema[name])
    for each in schema if isinstance(schema, list) else ():
        _stop_at_first_fault(each)


class Model(BaseModel):
    """Reads and writes camelCase JSON, and refuses fields that it doesn't know."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        extra="forbid",
        allow_inf_nan=False,
    )

    @classmethod
    def __get_pydantic_core_schema__(cls, source: type[BaseModel], handler: GetCoreSchemaHandler) -> CoreSchema:
        schema = handler(source)
        _stop_at_first_fault(handler.resolve_ref_schema(schema))
        return schema

    def plain(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)


DEFAULT_IN_CODE: JsonDict = {"x-default-in-code": True}
"""Keeps a field's default out of the CRD, because another field may change it."""


@dataclass(frozen=True)
class Rule:
    """A check across fields or across an edit, written once for the API server and `mocnn run`."""

    field: str
    message: str
    cel: str
    holds: Callable[[Any], bool] = lambda _: True
    allows: Callable[[Any, Any], bool] = lambda _old, _new: True
    """Whether the old spec may be edited into the new one."""


def immutable(field: str) -> Rule:
    name = to_camel(field)
    return Rule(
        name,
        "cannot be changed; apply it as a new resource",
        f"has(self.{name}) == has(oldSelf.{name}) && (!has(self.{name}) || self.{name} == oldSelf.{name})",
        allows=lambda old, new: getattr(old, field) == getattr(new, field),
    )


def only_raised(field: str) -> Rule:
    name = to_camel(field)
    return Rule(
        name,
        "can only be raised",
        f"!has(oldSelf.{name}) || has(self.{name}) && self.{name} >= oldSelf.{name}",
        allows=lambda old, new: getattr(old, field) <= getattr(new, field),
    )


class Spec(Model):
    """A part of a resource that a user types."""

    rules: ClassVar[tuple[Rule, ...]] = ()

    @classmethod
    def all_rules(cls) -> tuple[Rule, ...]:
        """Returns its rules with those of a registry, which can't be read while the class is being defined."""
        return cls.rules

    @model_validator(mode="after")
    def _obey_rules(self) -> Self:
        for rule in self.all_rules():
            if not rule.holds(self):
                raise PydanticCustomError("rule", rule.message, {"field": f".{rule.field}"})
        return self

    def given(self) -> dict[str, Any]:
        """The fields that were typed, and not left to their defaults."""
        return {name: getattr(self, name) for name in self.model_fields_set}

    def may_become(self, new: Self) -> bool:
        """Whether the API server would accept the edit."""
        sections = [(old, getattr(new, name)) for name, old in self if isinstance(old, Spec)]
        return all(rule.allows(self, new) for rule in self.all_rules()) and all(
            old.may_become(edited) for old, edited in sections if edited
        )


def digest(*parts: object) -> str:
    """A hash of content, the same on every machine."""
    text = json.dumps(to_jsonable_python(parts, exclude_none=True), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


FREE_FORM = WithJsonSchema({"type": "object", "x-kubernetes-preserve-unknown-fields": True})
