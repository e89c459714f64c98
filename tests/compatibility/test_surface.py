from pathlib import Path

import sublink
from tests.compatibility.surface import recorded, surface


def test_whatever_a_release_offered_is_still_offered():
    assert {"sublink link --subset", "sublink.Linker.link takes text at 0"} <= recorded()
    assert sorted(recorded() - surface()) == []


def test_every_public_name_is_documented():
    manual = (Path(__file__).parents[2] / "docs" / "api.md").read_text("utf-8")
    assert [name for name in sublink.__all__ if f"`{name}" not in manual] == []
