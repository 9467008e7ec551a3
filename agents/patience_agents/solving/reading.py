"""What the readers of decks and of boards share."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def errors_at(place: str) -> Iterator[None]:
    """Put a place in the file, such as "line 3", before the message of any ValueError."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None


def _without_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content = dict(pairs)
    if len(content) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key!r:.40} comes twice in one object")
    return content


# The usual decoder would keep only the last value of a repeated key.
STRICT_JSON = json.JSONDecoder(object_pairs_hook=_without_repeated_keys)
