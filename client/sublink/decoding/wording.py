"""What a text-to-text model reads and writes, in training and in use (after Adams et al., 2021).

t5    find entities: TEXT                       "aspirin" "lithium"
      find topics: TEXT                         "aspirin"
      normalize entity "X" in context: TEXT     a name of the KB
gpt   TEXT<|ENTITY|> or TEXT<|TOPIC|>           the same lists
"""

from collections.abc import Iterable, Iterator, Sequence

from sublink.backends.prompts import Task
from sublink.backends.rows import Packer
from sublink.decoding.pieces import Piece, cut, name_tokens
from sublink_kb.errors import InputError

T5, GPT = "t5", "gpt"  # a manifest's styles. A generator without one marks up a copy of the text.
WIDTH = 256  # tokens in a row: a title, keywords and two sentences
MAX_ANSWER = 96  # tokens of a list, with its end
CUES: dict[Task, str] = {"entities": "<|ENTITY|>", "topics": "<|TOPIC|>"}
PREFIXES: dict[Task, str] = {"entities": "find entities:", "topics": "find topics:"}
NORMALIZE = ("normalize entity", " in context:")
QUOTE = '"'
_GPT_END = "<|endoftext|>"
_CONTEXT = 150  # characters on each side of a mention to normalize


class Wording:
    def __init__(self, style: str, packer: Packer) -> None:
        if style not in (T5, GPT):
            raise InputError(f'the generator\'s style is "{style}", from a newer sublink. Upgrade.')
        self.packer, self._open, self._close = (
            packer,
            self._tokens(packer, f" {QUOTE}"),
            self._id(packer, QUOTE),
        )
        self.end = self._id(packer, _GPT_END) if style == GPT else packer.suffix[-1]
        # A GPT's decoder starts from its cue. No word gets the first position, which GPTs read badly.
        self.cues = {task: self._id(packer, cue) for task, cue in CUES.items() if style == GPT}
        self._prefixes = {
            task: [self.end] if style == GPT else self._tokens(packer, text)
            for task, text in PREFIXES.items()
        }

    @staticmethod
    def _tokens(packer: Packer, text: str) -> list[int]:
        return list(packer.tokenizer.encode(text, add_special_tokens=False).ids)

    @staticmethod
    def _id(packer: Packer, token: str) -> int:
        if (found := packer.tokenizer.token_to_id(token)) is None:
            raise InputError(f"this generator has no token {token}. Teach it: sublink train text-to-text")
        return int(found)

    def finding(self, task: Task, text: str) -> Iterator[tuple[Piece, list[int]]]:
        """The text's pieces, usually one, each with the source that asks for its entities or topics."""
        prefix = self._prefixes[task]
        return ((piece, prefix + piece.tokens) for piece in cut(self.packer, text, "", spare=len(prefix)))

    def normalizing(self, text: str, start: int, end: int) -> list[int]:
        """The source that asks for a span's name."""
        before, after = (self._tokens(self.packer, words) for words in NORMALIZE)
        mention = self._quoted(name_tokens(self.packer, [text[start:end]])[0])
        context = self._tokens(self.packer, text[max(0, start - _CONTEXT) : end + _CONTEXT])
        return (before + mention + after + context)[: self.packer.room]

    def _quoted(self, tokens: Sequence[int]) -> list[int]:
        return [*self._open, *tokens, self._close]

    def listing(self, strings: Iterable[Sequence[int]]) -> list[int]:
        """An answer: as many of the strings as fit."""
        answer: list[int] = []
        for quoted in map(self._quoted, strings):
            answer += quoted if len(answer) + len(quoted) < MAX_ANSWER else []
        return [*answer, self.end]

    def strings(self, answer: Sequence[int]) -> Iterator[slice]:
        """Where an answer's strings lie, with their quotes. One that is never closed does not count."""
        spelling = self.packer.tokenizer.id_to_token
        quotes = [place for place, token in enumerate(answer) if QUOTE in (spelling(token) or "")]
        return (slice(first, last + 1) for first, last in zip(quotes[::2], quotes[1::2], strict=False))
