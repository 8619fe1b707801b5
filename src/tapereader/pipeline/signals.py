"""Write every market's next positions, and score the forward log."""

from tapereader.evaluation.results import Results, Trading
from tapereader.params.markets import Rules
from tapereader.params.study import Params
from tapereader.pipeline import paths
from tapereader.pipeline.loading import load_panel
from tapereader.signals.forward import score_log
from tapereader.signals.log import entry_files, read_entry
from tapereader.signals.positions import next_positions
from tapereader.signals.records import Signals
from tapereader.storage import write_text


def run(params: Params, item: str) -> None:
    markets = {}
    for name, settings in params.markets.items():
        scores = Results.load(paths.results(name)).scores
        if isinstance(scores, Trading):
            panel, entries = load_panel(name), map(read_entry, entry_files(paths.forward_log(name)))
            forward = score_log(entries, panel, settings.part(Rules))
            markets[name] = next_positions(scores, panel, settings, forward)
    signals = Signals(markets=markets)
    write_text(paths.SIGNALS, signals.model_dump_json())
    write_text(paths.REPORTS / "signals.csv", signals.to_csv())
