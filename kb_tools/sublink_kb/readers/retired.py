"""Which current concept an obsolete id stands for."""

from collections.abc import Collection, Container, Mapping


def retired_ids(successors: Mapping[str, Collection[str]], current: Container[str]) -> dict[str, list[str]]:
    """For each current id, the ids that it replaced, at any remove. One that was split stands for none."""
    replaced: dict[str, list[str]] = {}
    for old in successors:
        new, passed = old, set()
        while new not in current and new not in passed and len(successors.get(new, ())) == 1:
            passed.add(new)
            (new,) = successors[new]
        if new != old and new in current:
            replaced.setdefault(new, []).append(old)
    return replaced
