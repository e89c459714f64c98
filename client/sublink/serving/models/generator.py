"""The `generator` model: the whole beam search, beside its graphs."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import msgspec
import numpy as np

from sublink.backends import generation
from sublink.backends.prompts import Prompt
from sublink.backends.rows import Packer
from sublink.backends.triton.protocol import TOO_LONG, ServerError
from sublink.decoding.cache import MAX_CHOICES, Scores
from sublink.decoding.seq2seq import Seq2Seq
from sublink.serving.models import bls
from sublink.serving.models.step import Step, Tensors, folder_of, refusal
from sublink_kb.errors import UsageError

_MAX_BYTES = 4 << 20
_PROMPTS = msgspec.json.Decoder(list[Prompt])


def _prompts(place: int, encoded: bytes) -> list[Prompt]:
    try:
        prompts = _PROMPTS.decode(encoded)
    except (msgspec.DecodeError, UnicodeError):
        form = "[sentence, context, null or [[start, end, [name, ...]], ...], task]"
        raise UsageError(f'element {place} of "prompts" is not a JSON list of {form}. Send it so.') from None
    if any(len(span.names) > MAX_CHOICES for prompt in prompts for span in prompt.allowed or ()):
        raise UsageError(
            f'element {place} of "prompts" has a span with over {MAX_CHOICES} names. Send fewer.'
        )
    return prompts


class Generate(Step):
    def initialize(self, args: Mapping[str, str]) -> None:
        super().initialize(args)
        version = int(args["model_version"])
        self._generator = Seq2Seq(
            Packer((folder_of(args) / "tokenizer.json").read_bytes(), self.model.width),
            self.model.start_token,
            partial(bls.call, "generator_encoder_model", version),
            partial(bls.call, "generator_decoder_model", version, outputs=Scores._fields),
            self.model.style,
        )

    def run(self, inputs: Tensors) -> Tensors:
        if sum(map(len, inputs["prompts"])) > _MAX_BYTES:
            raise UsageError(f"the text is {TOO_LONG}, which holds {_MAX_BYTES:,} bytes. Send it in parts.")
        batches = [_prompts(*numbered) for numbered in enumerate(inputs["prompts"])]
        marks = [msgspec.json.encode(generation.generate(self._generator, prompts)) for prompts in batches]
        return {"marks": np.array(marks, object)}

    def _respond(self, request: Any) -> Any:
        try:
            return super()._respond(request)
        except ServerError as error:
            return refusal(str(error), "UNAVAILABLE")
