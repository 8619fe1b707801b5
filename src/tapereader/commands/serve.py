"""`tapereader serve`: the scheduled flows."""

from typing import Annotated

from typer import Option


def serve(
    port: Annotated[
        int | None,
        Option(min=0, max=65535, help="Of the Prefect server. 4200, or any if that is taken."),
    ] = None,
) -> None:
    """Refresh this study now, on its schedule, and after each edit, until stopped.

    The Prefect server that it starts has a password, kept in .tapereader/flows/password.
    """
    from tapereader.flows import serving

    serving.serve(port)
