"""`make papers STUDY=FOLDER`: write papers.md, its figures and the README's headline."""

import sys
from argparse import ArgumentParser
from contextlib import chdir
from pathlib import Path

from docs.papers import figures, page
from docs.papers.runs import Runs
from tapereader.errors import TapereaderError, about
from tapereader.evaluation.results import Results
from tapereader.params.study import load_params
from tapereader.pipeline import paths
from tapereader.pipeline.loading import load_panel
from tapereader.pipeline.lock import scored_markets
from tapereader.storage import write_bytes, write_text


def write_page(study: Path, checkout: Path) -> None:
    with chdir(study):
        runs = _read_runs()
        google_closes = load_panel("google").marks[:, 0]
    # Everything is made before anything is written, so that a fault leaves the old page whole.
    docs, readme, headline = checkout / "docs", checkout / "README.md", page.headline(runs)
    texts = {docs / "papers.md": page.render(runs, google_closes)}
    with about(str(readme)):
        texts[readme] = page.with_headline(readme.read_text(encoding="utf-8"), headline)
    for name, image in figures.draw(runs).items():
        write_bytes(docs / "papers" / name, image)
    for path, text in texts.items():
        write_text(path, text)
    print(f"{headline}\n\nWrote {docs / 'papers.md'}.")


def _read_runs() -> Runs:
    params, scored = load_params(), scored_markets()
    for name, market in params.markets.items():
        if scored.get(name) != market or not paths.results(name).is_dir():
            raise TapereaderError(f"'{name}' has no results for its settings. Run `dvc repro`.")
    return Runs(params, {name: Results.load(paths.results(name)) for name in params.markets})


if __name__ == "__main__":
    parser = ArgumentParser("python -m docs.papers", description=__doc__)
    parser.add_argument("study", type=Path, metavar="STUDY", help="its folder, after `dvc repro`")
    try:
        write_page(parser.parse_args().study, Path(__file__).parents[2])
    except (TapereaderError, OSError) as error:
        sys.exit(f"Error: {error}")
