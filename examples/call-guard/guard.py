"""Exits non-zero, which blocks the call, if any pattern matches. Standard error is the reason."""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path


def strings(value: object) -> Iterator[str]:
    """Every string in a JSON value, decoded, so that an escape hides nothing."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from strings(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from strings(item)


def main(patterns_file: str) -> None:
    call = json.load(sys.stdin.buffer)
    texts = list(strings([call["tool"], call["arguments"]]))
    for line in Path(patterns_file).read_text(encoding="utf-8-sig").splitlines():
        pattern = line.strip()
        if not pattern or pattern.startswith("#"):
            continue
        if any(re.search(pattern, text, re.IGNORECASE) for text in texts):
            sys.exit(f"the call matches the forbidden pattern {pattern}")


main(sys.argv[1])
