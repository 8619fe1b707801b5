"""An entry of `agents`: an algorithm to train, a rule to call, or a file of weights."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import ConfigDict, PlainSerializer, field_validator, model_validator
from pydantic_core import to_jsonable_python

from tapereader.errors import TapereaderError
from tapereader.params.agents import choose_settings
from tapereader.params.base import Plugin, StrategyParams
from tapereader.params.baselines import BASELINES
from tapereader.params.places import Zone
from tapereader.plugins.fingerprint import files_named
from tapereader.plugins.references import Reference, is_reference, resolve
from tapereader.storage import typed_path


def _as_json(argument: Any) -> Any:
    """A Python caller may pass any object, and the report names its type."""
    return to_jsonable_python(argument, fallback=lambda other: type(other).__name__)


class RuleParams(StrategyParams):
    model_config = ConfigDict(extra="allow")
    place = "a rule"
    takes_any_key: ClassVar[bool] = True

    rule: Plugin
    """A baseline's name, or your own `file.py:function`. Other keys are its arguments."""

    __pydantic_extra__: dict[str, Annotated[Any, PlainSerializer(_as_json)]]

    @property
    def arguments(self) -> dict[str, Any]:
        return dict(self.model_extra or {})

    @property
    def plugins(self) -> list[str]:
        return [self.rule] if is_reference(self.rule) else []

    @property
    def files(self) -> list[Path]:
        return files_named(self.arguments.values())

    @field_validator("rule")
    @classmethod
    def _is_well_formed(cls, rule: str) -> str:
        if is_reference(rule) or rule.endswith(".py"):
            Reference.parse(rule)
            return rule
        resolve(name := rule.lower().replace("-", "_"), BASELINES, "the rule")
        return name

    @model_validator(mode="after")
    def _baselines_take_no_arguments(self) -> Self:
        if self.arguments and not self.plugins:
            raise ValueError(f"the baseline {self.rule} takes no '{next(iter(self.arguments))}'.")
        return self


class WeightsParams(StrategyParams):
    place = "a file of weights"

    weights: str
    """A file with a column of timestamps, then each symbol's target weight at that bar's close."""
    encoding: str | None = None
    """Its text encoding, if not UTF-8."""
    date_format: str | None = None
    """`day-first`, `month-first`, or a strptime pattern such as "%d/%m/%Y"."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, for numbers that can be read both ways."""
    timezone: Zone | None = None
    """The time zone of timestamps that carry no offset, if not that of the prices."""

    @property
    def files(self) -> list[Path]:
        return [typed_path(self.weights)]


def choose_strategy(given: Any) -> StrategyParams:
    """Check an entry against the settings of the kind that it is."""
    if isinstance(given, StrategyParams):
        return given
    if not isinstance(given, Mapping) or "algorithm" in given:
        return choose_settings(given)
    if "rule" in given:  # First, because a rule may have an argument called `weights`.
        return RuleParams.model_validate(given)
    if "weights" in given:
        return WeightsParams.model_validate(given)
    raise TapereaderError("one of the keys 'algorithm', 'rule' and 'weights' is required.")
