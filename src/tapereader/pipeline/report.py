"""Turn every market's results into the metrics, the page, the figures and the terminal's table."""

from pathlib import Path

from rich.console import Console

from tapereader.evaluation.results import Results
from tapereader.params.study import Params
from tapereader.pipeline import paths
from tapereader.records import written
from tapereader.report import answers, figures, page, records
from tapereader.report.study import Study
from tapereader.signals.records import Signals
from tapereader.storage import write_bytes, write_json, write_text


def run(params: Params, item: str) -> None:
    results = {name: Results.load(paths.results(name)) for name in params.markets}
    signals = Signals.load(paths.SIGNALS).markets if paths.SIGNALS.is_file() else {}
    study = Study.of(params, results, signals)
    reports = paths.REPORTS
    write_json(reports / "metrics.json", records.metrics(study))
    write_text(reports / "index.html", page.render(study))
    write_text(reports / "summary.md", answers.markdown(study))
    plots = {f"{market.name}.csv": records.wealth_csv(market).encode() for market in study.markets}
    _fill(reports / "plots", plots)
    _fill(reports / "figures", figures.draw(study))
    console = Console(highlight=False)
    answers.print_answers(study, console)
    console.print(f"The full report is {reports / 'index.html'}.")


def _fill(folder: Path, files: dict[str, bytes]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        write_bytes(folder / name, content)
    written.keep_only(folder, files)
