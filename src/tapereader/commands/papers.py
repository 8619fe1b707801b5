"""`tapereader papers`: the page that checks the two papers' claims."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tapereader.errors import TapereaderError, about


def papers(
    docs: Annotated[Path, Argument(help="The folder for papers.md and its figures.")],
    readme: Annotated[
        Path | None, Option(help="Also put the headline between this file's <!-- papers --> lines.")
    ] = None,
) -> None:
    """In the papers study, after `dvc repro`: set each claim beside its result."""
    from tapereader.evaluation.results import Results
    from tapereader.params.study import load_params
    from tapereader.pipeline import paths
    from tapereader.pipeline.loading import load_panel
    from tapereader.pipeline.lock import scored_markets
    from tapereader.report.papers import figures, page
    from tapereader.report.papers.runs import Runs
    from tapereader.storage import write_bytes, write_text

    params = load_params()
    scored = scored_markets()
    for name, market in params.markets.items():
        if scored.get(name) != market or not paths.results(name).is_dir():
            raise TapereaderError(f"'{name}' has no results for its settings. Run `dvc repro`.")
    runs = Runs(params, {name: Results.load(paths.results(name)) for name in params.markets})
    # Everything is made before anything is written, so that a fault leaves the old page whole.
    headline = page.headline(runs)
    texts = {docs / "papers.md": page.render(runs, load_panel("google").marks[:, 0])}
    if readme:
        with about(str(readme)):
            texts[readme] = page.with_headline(readme.read_text(encoding="utf-8"), headline)
    for name, image in figures.draw(runs).items():
        write_bytes(docs / "papers" / name, image)
    for path, text in texts.items():
        write_text(path, text)
    print(f"{headline}\n\nWrote {docs / 'papers.md'}.")
