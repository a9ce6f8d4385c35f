"""The CustomResourceDefinitions, generated from the models."""

import ast
import inspect
from itertools import pairwise
from typing import Any, cast

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from mocnn.api import GROUP, VERSION
from mocnn.api.base import Model, Spec
from mocnn.engine.kind import Kind

Schema = dict[str, Any]
_KEPT = {
    "helm.sh/resource-policy": "keep",
    "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
    "kustomize.toolkit.fluxcd.io/prune": "disabled",
}
"""Deleting a definition deletes all of its resources."""
_UNSEEN = {"default": {"observedGeneration": -1}}
"""kstatus takes a resource with no status for a ready one."""


def custom_resource_definition(kind: Kind) -> Schema:
    resource = kind.resource
    spec, plural = cast(type[BaseModel], resource.model_fields["spec"].annotation), resource.plural
    schema = {
        "type": "object",
        "description": resource.__doc__,
        "required": ["spec"],
        "properties": {
            "spec": structural_schema(spec) | {"description": "What to do, and how."},
            "status": structural_schema(kind.status, checked=False) | {"description": "How far it has come."} | _UNSEEN,
        },
    }
    # The API server drops a priority of 0, and Argo CD would then never find the definition in sync.
    columns = [
        {"name": each.name, "type": each.type, "jsonPath": each.path} | ({"priority": 1} if each.wide else {})
        for each in kind.columns
    ]
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{GROUP}", "annotations": _KEPT},
        "spec": {
            "group": GROUP,
            "scope": "Namespaced",
            "names": {
                "kind": kind.name,
                "plural": plural,
                "singular": kind.name.lower(),
                "shortNames": [kind.short_name],
            },
            "versions": [
                {
                    "name": VERSION,
                    "served": True,
                    "storage": True,
                    "subresources": {"status": {}},
                    "additionalPrinterColumns": columns,
                    "schema": {"openAPIV3Schema": schema},
                }
            ],
        },
    }


def structural_schema(model: type[BaseModel], *, checked: bool = True) -> Schema:
    """Pydantic's schema in the subset that Kubernetes takes. One that isn't `checked` has no defaults."""
    schema = model.model_json_schema(schema_generator=_Generator)
    return _structural(schema, schema.pop("$defs"), checked)


class _Generator(GenerateJsonSchema):
    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        generated = super().model_schema(schema)
        for name, text in _field_docstrings(schema["cls"]).items():
            generated["properties"][schema["cls"].model_fields[name].alias]["description"] = text
        if issubclass(schema["cls"], Spec) and (rules := schema["cls"].all_rules()):
            generated["x-kubernetes-validations"] = [
                {"rule": rule.cel, "message": rule.message, "fieldPath": f".{rule.field}"} for rule in rules
            ]
        return generated

    def get_default_value(self, schema: core_schema.WithDefaultSchema) -> Any:
        return schema["default_factory"]() if "default_factory" in schema else schema["default"]  # type: ignore[call-arg]


def _field_docstrings(model: type[BaseModel]) -> dict[str, str]:
    """Pydantic can read them too, but at every import, which would slow each command by half a second."""
    found = {}
    for base in (each for each in reversed(model.__mro__) if issubclass(each, Model)):
        (definition,) = ast.parse(inspect.getsource(base)).body
        for pair in pairwise(cast(ast.ClassDef, definition).body):
            match pair:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))) if name in model.model_fields:
                    found[name] = text
    return found


def _structural(node: Schema, definitions: Schema, checked: bool) -> Schema:
    if "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]] | node
    node = {key: value for key, value in node.items() if key not in ("$ref", "title")}
    if node.pop("x-default-in-code", False) or node.get("default") is None or not checked:
        node.pop("default", None)
    if "description" in node:
        node["description"] = " ".join(node["description"].split())
    if "const" in node:
        node["enum"] = [node.pop("const")]
    if "exclusiveMinimum" in node:
        node |= {"minimum": node["exclusiveMinimum"], "exclusiveMinimum": True}
    if "properties" in node:
        del node["additionalProperties"]
        node["properties"] = {
            name: _structural(child, definitions, checked) for name, child in node["properties"].items()
        }
        if "default" in node:
            # The API server fills in each field's own default, but only after it has tried the rules on this one.
            own = {name: child["default"] for name, child in node["properties"].items() if "default" in child}
            node["default"] = own if "x-kubernetes-validations" in node else {}
    for key in ("items", "additionalProperties"):
        if key in node:
            node[key] = _structural(node[key], definitions, checked)
    return node
