"""Putting a sentence together from remembered parts must change nothing."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from sublink.backends import tagging
from sublink.backends.rows import Packer
from sublink.bundle import Bundle

PACKER = Packer(Bundle().read("tagger.tokenizer.json"), 4096)
HARD = st.sampled_from([*"ab9 -(.é\u0301\u200b\0\t\n\xa0İß中–😀", "[SEP]", "nephrotoxicity"])


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(HARD | st.characters(codec="utf-8"), max_size=40).map("".join))
def test_tokens_and_offsets_are_the_tokenizer_s_own(text):
    rows, words = tagging.encode(PACKER, ["First one.", text])
    expected = PACKER.tokenizer.encode(text, add_special_tokens=False)
    own = words[words[:, 1] == 1]
    assert bool(len(own)) == bool(expected.ids)
    if expected.ids:
        first = own[0, 0]
        assert rows.input_ids.ravel()[first : first + len(expected.ids)].tolist() == expected.ids
        offsets = np.array(expected.offsets)
        assert own[:, 2].tolist() == offsets[own[:, 0] - first, 0].tolist()
        assert own[:, 3].tolist() == offsets[np.append(own[1:, 0] - first, len(offsets)) - 1, 1].tolist()
