"""The one error that users are meant to read."""

import shlex
from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec


class LapwiseError(Exception):
    """Bad input or a bad environment. The message names the cause and the mend."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else all of them."""
    choices = sorted(known)
    nearest = get_close_matches(name, choices, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(choices)}."


def require_extra(module: str, extra: str, need: str) -> None:
    if find_spec(module) is None:
        from importlib.metadata import requires  # Help should not wait for it.

        wanted = [line.partition(";")[0] for line in requires("lapwise") or [] if line.endswith(f'extra == "{extra}"')]
        raise LapwiseError(f"{need} It is in Lapwise's '{extra}' extra. Run: pip install {shlex.join(wanted)}")
