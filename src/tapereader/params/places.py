"""Time zones and exchanges, by the names that their libraries know."""

from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator

from tapereader.errors import suggest


def _zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except KeyError, ValueError, OSError:
        known = available_timezones()
        raise ValueError(f"'{name}' is not a time zone. {suggest(name, known)}") from None
    return name


def _exchange(name: str) -> str:
    import exchange_calendars  # It imports pandas, which most commands can do without.

    known = {code.upper(): code for code in exchange_calendars.get_calendar_names()}
    if name.upper() not in known:
        raise ValueError(f"'{name}' is not an exchange's code. {suggest(name, known.values())}")
    return exchange_calendars.resolve_alias(known[name.upper()])


def _exchanges(given: str | dict[str, str]) -> str | dict[str, str]:
    if isinstance(given, str):
        return _exchange(given)
    return {symbol: _exchange(name) for symbol, name in given.items()}


Zone = Annotated[str, AfterValidator(_zone)]
Exchanges = Annotated[str | dict[str, str], AfterValidator(_exchanges)]
