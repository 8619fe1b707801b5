"""When and where a study is refreshed."""

from tapereader.params.base import Settings


class ScheduleParams(Settings):
    cron: str = "30 18 * * 1-5"
    """When to refresh."""
    timezone: str = "America/New_York"
    """The time zone of `cron`."""
