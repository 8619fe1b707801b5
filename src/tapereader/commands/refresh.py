"""`tapereader refresh`: one run, now."""

import os
from pathlib import Path
from typing import Annotated

from typer import Option


def refresh(
    fetch: Annotated[bool, Option(help="Ask the vendors for new prices first.")] = True,
) -> None:
    """Fetch new prices, rerun what is stale, and publish the signals."""
    from tapereader.flows.serving import require_configured_server, served_settings

    os.environ.update(served_settings())
    if os.environ.get("PREFECT_API_URL"):
        from tapereader.flows import prefect_flows

        require_configured_server()
        (prefect_flows.refresh if fetch else prefect_flows.rerun)(str(Path.cwd()))
    else:  # A server for one run would take longer to start than most runs take.
        from tapereader.flows.update import Host, update

        update(Host(), refresh=fetch)
