"""Turn every market's results into the metrics, the page, the figures and the terminal's table."""

from tapereader.params.study import Params
from tapereader.pipeline import paths
from tapereader.pipeline.declaration import Fingerprinted, Output, Stage
from tapereader.storage import write_bytes, write_json, write_text

PAGE = paths.REPORTS / "index.html"
SUMMARY = paths.REPORTS / "summary.md"
FIGURES = paths.REPORTS / "figures"

STAGE = Stage(
    reads=[paths.RESULTS, paths.SIGNALS],
    writes=[
        Output(PAGE, persist=True),
        Output(paths.PLOTS, persist=True, cache=False),
        Output(SUMMARY, persist=True, cache=False),
        Output(FIGURES, persist=True, cache=False),
        Output(paths.METRICS, persist=True, cache=False, is_metrics=True),
    ],
)


def fingerprinted(params: Params) -> Fingerprinted:
    return Fingerprinted([params.markets, params.agents, params.runs], packages=["report"])


def run(params: Params) -> None:
    from rich.console import Console

    from tapereader.evaluation.results import Results
    from tapereader.records import written
    from tapereader.report import answers, figures, page, records
    from tapereader.report.study import Study
    from tapereader.signals.records import Signals

    results = {name: Results.load(paths.results(name)) for name in params.markets}
    signals = Signals.load(paths.SIGNALS).markets if paths.SIGNALS.is_file() else {}
    study = Study.of(params, results, signals)

    write_json(paths.METRICS, records.metrics(study))
    write_text(PAGE, page.render(study))
    write_text(SUMMARY, answers.markdown(study))
    plots = {f"{market.name}.csv": records.wealth_csv(market).encode() for market in study.markets}
    for folder, files in {paths.PLOTS: plots, FIGURES: figures.draw(study)}.items():
        folder.mkdir(exist_ok=True)
        for name, content in files.items():
            write_bytes(folder / name, content)
        written.keep_only(folder, files)

    console = Console(highlight=False)
    answers.print_answers(study, console)
    console.print(f"The full report is {PAGE}.")
