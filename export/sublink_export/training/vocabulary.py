"""Learn word pieces from a field's own text, and move a BERT model onto them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers
from transformers import AutoModelForMaskedLM, BertTokenizerFast

from sublink.formats import read
from sublink_export.training.pretrained import check_vacant, load_model, load_tokenizer
from sublink_kb.errors import UsageError
from sublink_kb.readers import read_concepts

_SPECIAL = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")
_ASCII = [chr(code) for code in range(33, 127) if not chr(code).isupper()]
_ALPHABET_SIZE = 200


def _word_pieces(pieces: Sequence[str]) -> Any:
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=True)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.decoder = decoders.WordPiece()
    return tokenizer


def learn_tokenizer(texts: Sequence[str], *, size: int, max_length: int) -> Any:
    """An uncased WordPiece tokenizer of at most `size` pieces, and at least its alphabet."""
    counts = Counter(word for text in texts for word in text.split())
    draft = _word_pieces(_SPECIAL)
    letters = Counter(draft.normalizer.normalize_str(" ".join(counts)).replace(" ", ""))
    alphabet = sorted({*_ASCII, *(letter for letter, _ in letters.most_common(_ALPHABET_SIZE))})
    # The trainer numbers "##" letters in hash order and breaks ties by number. Listing them makes it repeat.
    fixed = [*_SPECIAL, *alphabet, *(f"##{letter}" for letter in alphabet)]
    trainer = trainers.WordPieceTrainer(
        vocab_size=size * 3 // 2,
        special_tokens=fixed,
        initial_alphabet=alphabet,
        limit_alphabet=len(alphabet),
        show_progress=False,
    )
    draft.train_from_iterator(texts, trainer)
    # Merging leaves stepping stones, such as "signific", that no word uses: learn too many, keep the used.
    uses = Counter[str]()
    encodings = _word_pieces(sorted(draft.get_vocab())).encode_batch(list(counts), add_special_tokens=False)
    for encoding, count in zip(encodings, counts.values(), strict=True):
        for piece in encoding.tokens:
            uses[piece] += count
    learned = sorted(uses.keys() - fixed, key=lambda piece: (-uses[piece], piece))
    pieces = fixed + learned[: max(0, size - len(fixed))]
    return BertTokenizerFast(tokenizer_object=_word_pieces(pieces), model_max_length=max_length)


def _spelling(piece: str, known: dict[str, int]) -> Iterator[int]:
    """The known pieces that spell this one, longest first as WordPiece does."""
    prefix, rest = ("##", piece[2:]) if piece.startswith("##") else ("", piece)
    while rest:
        length = next((n for n in range(len(rest), 0, -1) if prefix + rest[:n] in known), 0)
        yield known[prefix + rest[:length] if length else "[UNK]"]
        prefix, rest = "##", rest[length or 1 :]


def change_vocabulary(
    texts: Sequence[Path], out: Path, *, base: str, kb: Sequence[Path], size: int, tokenizer_of: str | None
) -> None:
    """Save `base` with new pieces, each of which starts as the mean of the old ones that spell it."""
    check_vacant(out)
    known = load_tokenizer(base).get_vocab()
    torch.manual_seed(0)  # a base without a masked-word head gets a new one
    model = load_model(AutoModelForMaskedLM, base)
    if model.config.model_type != "bert" or "[UNK]" not in known:
        raise UsageError(f"{base} is not a BERT with word pieces. Choose one, or train with its own pieces.")
    if tokenizer_of:
        tokenizer = load_tokenizer(tokenizer_of)
    else:
        lines = [document.text for path in texts for document in read(path)]
        lines += [concept.name for concept in read_concepts(kb)] if kb else []
        if not any(line.strip() for line in lines):
            raise UsageError("there is no text to learn pieces from. Name some files, or give --tokenizer.")
        tokenizer = learn_tokenizer(lines, size=size, max_length=model.config.max_position_embeddings)
    spellings = [list(_spelling(p, known)) for p in tokenizer.convert_ids_to_tokens(range(len(tokenizer)))]
    vectors, bias = model.get_input_embeddings().weight.data, model.get_output_embeddings().bias.data
    vectors, bias = (torch.stack([old[ids].mean(0) for ids in spellings]) for old in (vectors, bias))
    model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    model.get_input_embeddings().weight.data.copy_(vectors)
    model.get_output_embeddings().bias.data.copy_(bias)
    model.config.pad_token_id = tokenizer.pad_token_id
    model.save_pretrained(out)
    tokenizer.save_pretrained(out)
