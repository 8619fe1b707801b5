"""Users' text in CSV cells. A spreadsheet runs a cell such as `=1+1` unless marked as text."""

import re

_NEEDS_MARK = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@])")


def escape(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return f"'{text}" if _NEEDS_MARK.match(text) else text


def unescape(text: str) -> str:
    """The inverse of `escape`."""
    return text.removeprefix("'") if _NEEDS_MARK.match(text) else text
