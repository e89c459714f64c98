import re
from pathlib import Path

import sublink

PAGE = Path(__file__).parents[2] / "docs" / "recipes.md"
LITHIUM, TREMOR, INDOMETHACIN, HYPOTENSION = "MESH:D008094", "MESH:D014202", "MESH:D007213", "MESH:D007022"


def test_the_recipes_give_what_they_promise(linker, monkeypatch, tmp_path):
    monkeypatch.setattr(sublink, "Linker", lambda: linker)  # the session's real one, already loaded
    monkeypatch.chdir(tmp_path)
    made = {}
    for code in re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL):
        exec(code, made)

    assert made["counts"].to_dict() == {TREMOR: 2, LITHIUM: 1, INDOMETHACIN: 1, HYPOTENSION: 1}
    assert made["pairs"][["concept_chemical", "concept_disease"]].to_numpy().tolist() == [
        [LITHIUM, TREMOR],
        [INDOMETHACIN, HYPOTENSION],
        [INDOMETHACIN, TREMOR],
    ]
    assert made["from_file"][["id", "concept", "year"]].to_numpy().tolist() == [
        ["1", TREMOR, "2019"],
        ["3", HYPOTENSION, "2020"],
        ["3", TREMOR, "2020"],
    ]
    assert made["entities"] == [("Lithium", "Chemical", LITHIUM), ("tremor", "Disease", TREMOR)]
