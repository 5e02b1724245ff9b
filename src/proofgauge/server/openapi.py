"""The OpenAPI description of the routes, and a page of it that loads nothing from elsewhere."""

import json
from collections.abc import Sequence
from html import escape
from importlib.metadata import version
from typing import Any

import msgspec

from proofgauge.server.gate import Problem, Route

SCHEMAS = "#/components/schemas/"
PROBLEMS = {
    "413": "The body or the batch is too large.",
    "422": "The request is malformed.",
    "429": "The queue is full. Try again.",
}
STYLE = """
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
body { max-width: 52rem; margin: 2rem auto; padding: 0 1rem }
pre { padding: .7rem; background: #8882; white-space: pre-wrap }
td { padding: .1rem 1.2rem .1rem 0; vertical-align: top }
h3 { margin: 2rem 0 0 }
"""


def describe(routes: Sequence[Route], has_key: bool) -> dict[str, Any]:
    kinds = [Problem, *(kind for route in routes for kind in (route.takes, route.gives) if kind)]
    references, schemas = msgspec.json.schema_components(kinds, ref_template=SCHEMAS + "{name}")
    content = {
        kind: {"application/json": {"schema": reference}}
        for kind, reference in zip(kinds, references, strict=True)
    }
    paths = {}
    for route in routes:
        gives = content[route.gives] if route.gives else {"text/plain": {}}
        responses: dict[str, Any] = {"200": {"description": "Done.", "content": gives}}
        operation: dict[str, Any] = {"summary": route.summary, "responses": responses}
        problems = dict(PROBLEMS) if route.takes else {}
        if route.takes:
            body = content[route.takes]["application/json"] | {"example": route.example}
            operation["requestBody"] = {"required": True, "content": {"application/json": body}}
        if route.needs_key and has_key:
            operation["security"] = [{"key": []}]
            problems["401"] = "The API key is missing or wrong."
        for status, text in problems.items():
            responses[status] = {"description": text, "content": content[Problem]}
        paths[route.path] = {"post" if route.takes else "get": operation}
    return {
        "openapi": "3.1.0",
        "info": {"title": "proofgauge", "version": version("proofgauge")},
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


def _type(schema: dict[str, Any]) -> str:
    if name := escape(schema.get("$ref", "").removeprefix(SCHEMAS)):
        return f'<a href="#{name}">{name}</a>'
    if "anyOf" in schema:
        return " or ".join(map(_type, schema["anyOf"]))
    if "enum" in schema:
        return escape(" | ".join(map(json.dumps, schema["enum"])))
    if schema.get("type") == "array":
        return f"list of {_type(schema.get('items') or {})}"
    return escape(schema.get("type", "any"))


def page(description: dict[str, Any]) -> str:
    parts = ['<h1>proofgauge</h1><p>From <a href="openapi.json">openapi.json</a>.<h2>Routes</h2>']
    for path, methods in description["paths"].items():
        for method, operation in methods.items():
            parts.append(
                f"<h3><code>{method.upper()} {path}</code></h3><p>{escape(operation['summary'])}"
            )
            if body := operation.get("requestBody", {}).get("content", {}).get("application/json"):
                example = escape(json.dumps(body["example"], ensure_ascii=False))
                parts.append(f"<p>Takes {_type(body['schema'])}:<pre>{example}</pre>")
            parts.append("<table>")
            for status, response in operation["responses"].items():
                schema = response["content"].get("application/json", {}).get("schema")
                kind = _type(schema) if schema else "text"
                parts.append(f"<tr><td>{status}<td>{kind}<td>{escape(response['description'])}")
            parts.append("</table>")
    parts.append("<h2>Types</h2>")
    for name, schema in description["components"]["schemas"].items():
        parts.append(
            f'<h3 id="{name}">{name}</h3><p>{escape(schema.get("description", ""))}<table>'
        )
        for field, value in schema.get("properties", {}).items():
            note = "required" if field in schema.get("required", ()) else ""
            note = f"default {json.dumps(value['default'])}" if "default" in value else note
            parts.append(f"<tr><td><code>{field}</code><td>{_type(value)}<td>{escape(note)}")
        parts.append("</table>")
    head = '<!doctype html><html lang="en"><meta charset="utf-8"><title>proofgauge</title>'
    viewport = '<meta name="viewport" content="width=device-width">'
    return f"{head}{viewport}<style>{STYLE}</style>{''.join(parts)}"
