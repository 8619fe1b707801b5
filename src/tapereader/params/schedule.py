"""When and where a study is refreshed. Nothing here changes a result."""

import datetime as dt
import re
from typing import Self
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator, model_validator

from tapereader.params.base import Settings
from tapereader.params.places import Zone


class ScheduleParams(Settings):
    place = "`schedule`"

    cron: str = "30 18 * * 1-5"
    """When to refresh: minute, hour, day of the month, month, day of the week."""
    timezone: Zone = "America/New_York"
    """The exchange's time zone: that of `cron`, of `opens` and of the prices' timestamps."""
    opens: str = "00:00"
    """When a daily bar begins. A signal published later counts only from the bar after it."""
    retries: int = Field(2, ge=0, le=20)
    """How often a scheduled run repeats a step that failed."""
    retry_seconds: float = Field(30, ge=0, le=3600)
    """The wait before each repeat."""
    webhook: str | None = None
    """An address to which failures are posted. `TAPEREADER_WEBHOOK` keeps one out of git."""
    workers: int = Field(0, ge=0, le=1024)
    """Train and tune on a local Dask cluster of this many processes. 0 uses no cluster."""
    scheduler: str | None = None
    """Train and tune on the Dask scheduler at this address, such as tcp://127.0.0.1:8786."""

    @property
    def uses_dask(self) -> bool:
        return bool(self.workers or self.scheduler)

    def now(self) -> dt.datetime:
        return dt.datetime.now(ZoneInfo(self.timezone))

    @field_validator("cron")
    @classmethod
    def _fires(cls, cron: str) -> str:
        from cronsim import CronSim, CronSimError

        example = 'For 18:30 on weekdays, write "30 18 * * 1-5".'
        if len(cron.split()) != 5:
            raise ValueError(f"'{cron}' does not have five fields. {example}")
        try:
            next(CronSim(cron, dt.datetime(2000, 1, 1)))
        except (CronSimError, StopIteration) as error:
            raise ValueError(f"'{cron}': {str(error) or 'It never fires'}. {example}") from None
        # Prefect takes fewer forms than cronsim, and seconds to import. A test compares the two.
        _, _, day, _, weekday = cron.upper().split()
        if "W" in day or "L" in weekday:
            raise ValueError(
                f"'{cron}': Prefect has no last weekday. `L` is the last day of the month, "
                "and `5#3` its third Friday."
            )
        if "#" in weekday and (day != "*" or not all("#" in one for one in weekday.split(","))):
            raise ValueError(f"'{cron}': Prefect cannot combine `#` with other days.")
        return " ".join(cron.split())

    @field_validator("opens")
    @classmethod
    def _is_a_time(cls, text: str) -> str:
        if not re.fullmatch(r"([01]?\d|2[0-3]):[0-5]\d", text):
            raise ValueError(f"'{text}' is not a time of day. Write it as \"09:30\".")
        return text.zfill(5)

    @field_validator("webhook")
    @classmethod
    def _is_on_the_web(cls, address: str | None) -> str | None:
        if address is not None and not re.fullmatch(r"https?://[^/\s]\S*", address):
            raise ValueError("it must be an http or https address.")
        return address

    @field_validator("scheduler")
    @classmethod
    def _has_a_port(cls, address: str | None) -> str | None:
        if address is not None and not re.fullmatch(r"(\w+://)?[^/\s]+:\d{1,5}", address):
            raise ValueError(f"'{address}' is not an address such as tcp://127.0.0.1:8786.")
        return address

    @model_validator(mode="after")
    def _one_cluster(self) -> Self:
        if self.workers and self.scheduler:
            raise ValueError("set `workers` or `scheduler`, not both.")
        return self
