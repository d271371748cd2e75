"""Holds the includes under src/ to the layers that docs/architecture.md draws."""

import re

from harness import ROOT


def layers():
    """The depth of each folder, from the top."""
    page = (ROOT / "docs/architecture.md").read_text()
    picture = re.search(r"^## Layers$.*?^```text\n(.*?)^```", page, re.M | re.S)[1]
    return {folder: depth for depth, line in enumerate(picture.splitlines())
            for folder in re.split(r"  +", line)[1:]}


def test_every_folder_is_in_a_layer():
    assert set(layers()) == {path.name for path in (ROOT / "src").iterdir() if path.is_dir()}


def test_includes_point_down():
    depth = layers()
    uses = [(folder, used, path.name)
            for folder in depth for path in (ROOT / "src" / folder).rglob("*.[ch]pp")
            for used in re.findall(r'^#include "(\w+)/', path.read_text(), re.M) if used != folder]
    assert uses
    assert [use for use in uses if depth[use[1]] <= depth[use[0]]] == []
