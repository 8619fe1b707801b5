"""Idle settings: those that cannot apply, given the others. They are refused, never ignored.

The check is not part of each table's own, because stored models and DVC's lock file hold tables
that were written with idle settings, and those must still open.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from tapereader.errors import TapereaderError
from tapereader.params.agents import AgentParams, choose_settings
from tapereader.params.base import Settings
from tapereader.params.document import as_text, read_document, remove_key, reread
from tapereader.params.limits import conflict
from tapereader.params.markets import MarketParams, Rules, SplitParams
from tapereader.params.schedule import ScheduleParams
from tapereader.params.sources import SourceParams, sources_by_key
from tapereader.plugins.blame import own_lines
from tapereader.plugins.references import label
from tapereader.storage import write_text


def refuse_idle(settings: Settings, assets: int | None = None) -> None:
    """Call it with a market's settings, or only its `Rules`, once its prices have been read."""
    if faults := refusals(settings, assets):
        raise TapereaderError("\n".join(faults))


def refusals(settings: Settings, assets: int | None = None) -> list[str]:
    idle = [f"`{key}` {reason}. Remove it." for key, reason in _refused(settings, assets).items()]
    if isinstance(settings, Rules) and (fault := _conflict(settings, assets)):
        return [f"These limits cannot hold: {fault}", *idle]
    return idle


def idle_keys(settings: Settings, assets: int | None = None) -> dict[str, str]:
    """Each key that would change nothing, whether it is set or not, and the reason."""
    return dict(_idle(settings, assets or _stated_assets(settings)))


def in_force(settings: Settings, assets: int | None = None) -> dict[str, Any]:
    """The settings that apply, defaults included, as JSON values."""
    return settings.model_dump(mode="json", exclude=set(idle_keys(settings, assets)))


def drop_idle(path: Path, assets: Mapping[str, int] = {}) -> list[str]:
    """Rewrite a params.yaml without its refused settings, and name them: `markets.NAME.KEY`.

    `assets` has the number in each market that does not list its symbols. No result changes.
    """
    before, document = read_document(path), read_document(path)
    dropped: dict[tuple[str, ...], dict[str, Any]] = {}
    for where, parse in _tables(before):
        with suppress(ValueError):  # Any other fault is for `load_params` to name.
            settings = parse(_at(before, where))
            count = assets.get(where[-1]) or _stated_assets(settings)
            keys = list(_refused(settings, count))
            # The prices may yet show a portfolio, and one asset has shorts without being told.
            if not count and _asks_for_shorts(settings):
                keys.append("shorts")
            dropped[where] = {key: _harmless(settings)[key] for key in keys}
    names = [".".join([*where, key]) for where, keys in dropped.items() for key in keys]
    if names:
        write_text(path, as_text(_without(dropped, document, before)))
    return names


def _idle(settings: Settings, assets: int | None) -> Iterator[tuple[str, str]]:
    if isinstance(settings, SourceParams):
        if settings.source == "cartpole":
            keys = (key for key in type(settings).model_fields if key != "source")
            yield from ((key, "does nothing on CartPole") for key in keys)
            return
        for key, sources in sources_by_key().items():
            if settings.source not in sources:
                readers = " or ".join(sources)
                yield key, f"does nothing with `source: {settings.source}`, only with {readers}"
    if isinstance(settings, Rules):
        yield from _idle_rules(settings, assets)
    if isinstance(settings, SplitParams) and settings.refit == "never" and settings.folds == 1:
        yield "history", "does nothing without `refit` or `folds`"
    if isinstance(settings, AgentParams):
        with own_lines(label(settings.algorithm)):
            own = dict(settings.idle())
        yield from own.items()
    if isinstance(settings, ScheduleParams) and not settings.retries:
        yield "retry_seconds", "does nothing with `retries: 0`"


def _conflict(rules: Rules, assets: int | None) -> str | None:
    if rules.limits is None:
        return None
    lowest, net = rules.limits.min_weight or 0, rules.limits.net
    if lowest < 0 and not rules.shorts:
        return f"`min_weight: {lowest:g}` is a short position, and `shorts` is false."
    if rules.target_volatility and (net or lowest > 0):
        key = f"net: {net:g}" if net else f"min_weight: {lowest:g}"
        return f"`{key}` fixes how much is held, which `target_volatility` must be free to change."
    assets = assets or _stated_assets(rules)
    return conflict(rules.bounds(assets), assets) if assets else None


def _idle_rules(rules: Rules, assets: int | None) -> Iterator[tuple[str, str]]:
    if rules.capital is None:
        yield "impact", "does nothing without `capital`"
    if (length := getattr(rules, "resample", None)) in ("weekly", "monthly"):
        yield "price_limit", f"is a limit on a day's move, which {length} bars do not show"
    if rules.futures:
        yield "borrow_rate", "does nothing on futures, which are not borrowed"
    if rules.bounds(assets or 1).lowest < 0:
        return
    if assets and assets > 1:
        reason = f"does nothing on a portfolio, which is long-only ({assets} assets)"
        yield "shorts", reason
        yield "borrow_rate", reason + ". Loans pay `cash_rate`" * (rules.bounds(assets).gross > 1)
    else:
        why = "a `min_weight` of 0 or more" if rules.shorts else "`shorts: false`"
        yield "borrow_rate", f"does nothing with {why}"


def _stated_assets(settings: Settings) -> int | None:
    if not isinstance(settings, SourceParams):
        return None
    simulated = settings.simulation.assets if settings.source == "simulated" else None
    return len(settings.symbols) or simulated


def _refused(settings: Settings, assets: int | None) -> dict[str, str]:
    idle = idle_keys(settings, assets)
    if not (given := [key for key in idle if key in settings.model_fields_set]):
        return {}
    values, harmless = settings.model_dump(mode="json"), _harmless(settings)
    return {key: idle[key] for key in given if values[key] != harmless[key]}


def _harmless(settings: Settings) -> dict[str, Any]:
    """What an idle key may be set to: its default, but a portfolio's `shorts` is false."""
    if isinstance(settings, AgentParams):
        return settings.model_copy(update=settings.defaults()).model_dump(mode="json")
    defaults = type(settings).model_construct().model_dump(mode="json")
    return (
        defaults if getattr(settings, "source", "") == "cartpole" else defaults | {"shorts": False}
    )


def _asks_for_shorts(settings: Settings) -> bool:
    has_prices = isinstance(settings, MarketParams) and settings.has_prices
    return has_prices and settings.model_dump(exclude_unset=True).get("shorts", False)


def _tables(document: Any) -> Iterator[tuple[tuple[str, ...], Callable[[Any], Settings]]]:
    if not isinstance(document, dict):
        return
    if "schedule" in document:
        yield ("schedule",), ScheduleParams.parse
    for section, parse in (("markets", MarketParams.parse), ("agents", choose_settings)):
        if isinstance(document.get(section), dict):
            yield from (((section, name), parse) for name in document[section])


def _at(document: Any, where: tuple[str, ...]) -> Any:
    return _at(document[where[0]], where[1:]) if where else document


def _without(dropped: dict[tuple[str, ...], dict[str, Any]], document: Any, before: Any) -> Any:
    """YAML's merges share keys. A table keeps one that it needs, and overrides one it may not."""
    for where, keys in dropped.items():
        table = _at(document, where)
        for key in keys.keys() & dict(table.non_merged_items()).keys():
            remove_key(table, key)
    for where, keys in dropped.items():
        document = reread(document)
        table = _at(document, where)
        for key, value in _at(before, where).items():
            if key not in keys and (key not in table or table[key] != value):
                table[key] = value
            elif key in keys and key in table:
                table[key] = keys[key]
    return document
