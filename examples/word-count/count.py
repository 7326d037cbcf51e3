"""Reads its arguments as JSON from standard input, and prints the result."""

import json
import sys


def main() -> None:
    text: object = json.load(sys.stdin.buffer).get("text")
    if not isinstance(text, str):
        sys.exit("`text` must be a string")
    counts = {"lines": len(text.splitlines()), "words": len(text.split()), "characters": len(text)}
    json.dump(counts, sys.stdout)


main()
