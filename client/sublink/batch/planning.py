"""Which inputs need linking, and under what name."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from sublink.batch.inputs import Input
from sublink.batch.shards import Receipt
from sublink.progress import note
from sublink_kb.errors import SublinkError


@dataclass(frozen=True, slots=True)
class Task:
    input: Input
    source: str  # the file's name, with ~2, ~3... if another input had it first


def _unchanged(item: Input, receipt: Receipt) -> bool:
    if item.size != receipt.size:
        return False
    if (str(item.location), item.modified) == (receipt.location, receipt.modified):
        return True
    try:
        return item.checksum() == receipt.sha256
    except OSError:
        return False  # its worker reports why


def _earlier(inputs: Sequence[Input], receipts: Sequence[Receipt]) -> dict[Input, tuple[Receipt, bool]]:
    """An input's receipt, and whether it still holds: by path, or for a moved file by name and content."""
    unclaimed = {receipt.location: receipt for receipt in receipts}
    found = {
        item: (receipt, _unchanged(item, receipt))
        for item in inputs
        if (receipt := unclaimed.pop(str(item.location), None))
    }
    namesakes: defaultdict[str, list[Receipt]] = defaultdict(list)
    for location, receipt in sorted(unclaimed.items()):
        namesakes[location.rpartition("/")[2]].append(receipt)
    for item in inputs:
        others = [] if item in found else namesakes[item.location.name]
        if receipt := next((other for other in others if _unchanged(item, other)), None):
            others.remove(receipt)
            found[item] = (receipt, True)
    return found


def _flags(reading: dict[str, str]) -> str:
    names = {name: "from" if name == "format" else name.replace("_", "-") for name in reading}
    return " ".join(f"--{names[name]} {value}" for name, value in reading.items()) or "no flags"


def plan(inputs: Sequence[Input], receipts: Sequence[Receipt], reading: dict[str, str]) -> list[Task]:
    """The inputs that are new, have changed, or had unreadable records."""
    earlier = _earlier(inputs, receipts)
    taken = {receipt.source.casefold() for receipt in receipts}  # as macOS and Windows compare names
    numbers: defaultdict[str, Iterator[int]] = defaultdict(lambda: count(2))
    tasks = []
    for item in inputs:
        if item not in earlier:
            source = name = item.location.name
            while source.casefold() in taken:
                source = f"{name}~{next(numbers[name])}"
            if source != name:
                note(f'{item.location}: another input has this name, so its source is "{source}"')
            taken.add(source.casefold())
            tasks.append(Task(item, source))
            continue
        receipt, unchanged = earlier[item]
        if not unchanged:
            note(f"{item.location} has changed, so it is linked again")
        if not unchanged or receipt.errors:
            tasks.append(Task(item, receipt.source))
        elif receipt.reading != reading:
            raise SublinkError(
                f"{item.location} was read with other settings ({_flags(receipt.reading)}, and now "
                f"{_flags(reading)}). Use the same ones, or choose another folder with -o."
            )
    return tasks
