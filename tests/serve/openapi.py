"""Checks a server's OpenAPI document, and its replies against it. Usage: openapi.py ADDRESS"""

import json
import sys
from http.client import HTTPConnection
from typing import Any

import jsonschema
import openapi_spec_validator


def call(method: str, path: str, body: Any = None, token: str = "a") -> Any:
    connection = HTTPConnection(sys.argv[1])
    connection.request(
        method, path, body and json.dumps(body), {"Authorization": f"Bearer {token}"}
    )
    return json.load(connection.getresponse())


def closed(schema: Any) -> Any:
    """The same schema, refusing any field that it does not list."""
    if not isinstance(schema, dict):
        return schema
    closing = {"additionalProperties": False} if "properties" in schema else {}
    return {key: closed(value) for key, value in schema.items()} | closing


document = call("GET", "/openapi.json")
openapi_spec_validator.validate(document)


def check(value: Any, part: Any) -> None:
    schema = part["content"]["application/json"]["schema"]
    jsonschema.validate(value, closed(schema | {"components": document["components"]}))


find = document["paths"]["/v1/find"]["post"]
question = {
    "query": "file 0.py\nspan 1 2\nalternative 1.py\nout-of-turns",
    "repo": "app",
    "policy": "mine",
    "settings": {"unread": "x"},
    "timeout_seconds": 60,
    "code_bytes": 30,
    "seed": 1,
}
check(question, find["requestBody"])
answer = call("POST", "/v1/find", question)
assert answer["warnings"] and answer["files"][0]["spans"][0]["cut"], answer
check(answer, find["responses"]["200"])
check(call("POST", "/v1/find", {"query": ""}), document["components"]["responses"]["Problem"])
for path in ["/v1/policies", "/healthz", "/readyz"]:
    check(call("GET", path), document["paths"][path]["get"]["responses"]["200"])
for query in ["file 0.py", "panic no"]:
    debugged = call("POST", "/v1/debug", {"query": query})
    check(debugged, document["paths"]["/v1/debug"]["post"]["responses"]["200"])
tenant = document["paths"]["/v1/tenants/{tenant}"]["put"]
settings = {"repos": {"app": {"folder": "/srv/app"}}, "quotas": {"queue": 1}}
check(settings, tenant["requestBody"])
check(call("PUT", "/v1/tenants/c", settings, "operator"), tenant["responses"]["200"])
