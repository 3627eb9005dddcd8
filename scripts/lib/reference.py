"""Prints docs/reference.md from the CRDs that it is given."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

Schema = dict[str, Any]


def type_of(schema: Schema) -> str:
    if schema.get("x-kubernetes-int-or-string"):
        return "duration" if "duration(self)" in str(schema) else "amount"
    if schema["type"] == "array":
        return f"list of {type_of(schema['items'])}s"
    return "map" if "additionalProperties" in schema else str(schema["type"])


def fields(schema: Schema, prefix: str = "") -> Iterator[tuple[str, Schema]]:
    for name, field in schema.get("properties", {}).items():
        path = prefix + name
        yield path, field
        # These repeat what stands elsewhere: a session's spec, and Kubernetes' own types.
        if path != "template.spec" and not name.lower().endswith(("selector", "conditions")):
            yield from fields(field["items"], f"{path}[].") if "items" in field else fields(field, f"{path}.")


def row(path: str, field: Schema) -> str:
    default = json.dumps(field.get("default", {})).replace('"', "")
    meaning = " ".join(field.get("description", "").split()).replace("|", r"\|").replace("<", r"\<")
    return f"| `{path}` | {type_of(field)} | {'' if default == '{}' else f'`{default}`'} | {meaning} |"


def main() -> None:
    print("<!-- Written by scripts/generate from crds/. -->\n# Reference\n")
    print("Every field of `podprof.dev/v1alpha1`. [Sessions](sessions.md) explains how they work together.")
    for path in sys.argv[1:]:
        crd = yaml.safe_load(Path(path).read_text())["spec"]
        for part in "spec", "status":
            print(f"\n## {crd['names']['kind']} {part}\n\n| Field | Type | Default | Meaning |\n|---|---|---|---|")
            for name, field in fields(crd["versions"][0]["schema"]["openAPIV3Schema"]["properties"][part]):
                print(row(name, field))


if __name__ == "__main__":
    main()
