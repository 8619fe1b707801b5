"""Serve a study's two deployments, and start `rerun` after each edit."""

import asyncio
import logging
import sys
from contextlib import suppress
from pathlib import Path
from uuid import UUID

from httpx import HTTPError
from prefect import Flow, get_client
from prefect.runner import Runner
from prefect.schedules import Cron, Schedule
from prefect.types.entrypoint import EntrypointType

from tapereader.errors import TapereaderError
from tapereader.flows.prefect_flows import refresh, rerun
from tapereader.flows.watch import Watcher
from tapereader.params.study import load_params

POLL_SECONDS = 2
WATCH_SECONDS = 1


def main() -> None:
    logging.getLogger("prefect.runner").setLevel(logging.WARNING)  # It notes every poll.
    asyncio.run(_serve(name=sys.argv[1]))


async def _serve(name: str) -> None:
    # Runs queue here, one at a time. Prefect's own concurrency limits would outlive a killed run.
    runner = Runner(name, query_seconds=POLL_SECONDS, prefetch_seconds=POLL_SECONDS, limit=1)
    watcher, schedule = Watcher(), _cron()

    async def deploy(flow: Flow[..., None], schedule: Schedule | None = None) -> UUID:
        return await runner.aadd_flow(
            flow,
            name,
            schedule=schedule,
            parameters={"study": str(Path.cwd())},
            paused=False,
            entrypoint_type=EntrypointType.MODULE_PATH,
        )

    async def follow_edits(rerun_id: UUID) -> None:
        nonlocal schedule
        is_due = False
        while True:
            await asyncio.sleep(WATCH_SECONDS)
            is_due |= await asyncio.to_thread(watcher.has_settled_change)
            if not is_due:
                continue
            try:
                with suppress(TapereaderError, OSError):  # The run will name the fault.
                    if (edited := _cron()) != schedule:
                        await deploy(refresh, edited)
                        schedule = edited
                await _start(rerun_id)
                is_due = False
            except HTTPError as error:
                logging.warning("Prefect did not take the rerun; trying again: %s", error)

    await _start(await deploy(refresh, schedule))  # It catches up on all that was missed.
    edits = asyncio.create_task(follow_edits(await deploy(rerun)))
    print(f"Serving refresh/{name} at '{schedule.cron}' {schedule.timezone}, and rerun/{name}.")
    await runner.start()
    edits.cancel()


def _cron() -> Schedule:
    schedule = load_params().schedule
    return Cron(schedule.cron, timezone=schedule.timezone)


async def _start(deployment: UUID) -> None:
    async with get_client() as client:
        await client.create_flow_run_from_deployment(deployment)
