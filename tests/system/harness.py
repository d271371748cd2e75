"""Runs the real command, and reads its result documents strictly."""

import json
import os
import subprocess
from pathlib import Path

import jsonschema

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WEIR_BUILD", ROOT / "build" / "test"))
WEIR = str(BUILD / "bin" / "weir")
SCHEMA = jsonschema.Draft202012Validator(
    json.loads((ROOT / "schema" / "result.schema.json").read_text())
)


def weir(*arguments, prefix=(), timeout=60, **options):
    """`prefix` is a command that runs another, such as one that enters a namespace."""
    command = [*prefix, WEIR, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)


def parse_document(text):
    """Fails on NaN, a repeated key, or anything that the schema forbids."""

    def refuse_constant(name):
        raise AssertionError(f"{name} is not JSON")

    def without_repeats(pairs):
        assert len(dict(pairs)) == len(pairs), "a key is repeated"
        return dict(pairs)

    document = json.loads(text, parse_constant=refuse_constant, object_pairs_hook=without_repeats)
    SCHEMA.validate(document)
    return document
