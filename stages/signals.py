"""Write every market's next positions, and score the forward log."""

from tapereader.params.markets import Rules
from tapereader.params.study import Params
from tapereader.pipeline import paths
from tapereader.pipeline.declaration import Fingerprinted, Output, Stage
from tapereader.signals.log import entry_files, read_entry
from tapereader.storage import write_text

STAGE = Stage(
    reads=[paths.ALL_INPUTS, paths.CLEAN, paths.RESULTS],
    writes=[Output(paths.SIGNALS, persist=True), Output(paths.SIGNALS_CSV, persist=True)],
)


def fingerprinted(params: Params) -> Fingerprinted:
    log = [file for name in params.price_markets for file in entry_files(paths.forward_log(name))]
    side = [file for market in params.price_markets.values() for file in market.side_files]
    return Fingerprinted(params.price_markets, files=[*side, *log], packages=["baselines"])


def run(params: Params) -> None:
    from tapereader.evaluation.results import Results, Trading
    from tapereader.pipeline.loading import load_panel
    from tapereader.signals.forward import score_log
    from tapereader.signals.positions import next_positions
    from tapereader.signals.records import Signals

    markets = {}
    for name, settings in params.price_markets.items():
        scores, panel = Results.load(paths.results(name)).scores, load_panel(name)
        assert isinstance(scores, Trading)
        entries = map(read_entry, entry_files(paths.forward_log(name)))
        forward = score_log(entries, panel, settings.part(Rules), settings.features)
        markets[name] = next_positions(scores, panel, settings, forward)
    signals = Signals(markets=markets)
    write_text(paths.SIGNALS, signals.model_dump_json())
    write_text(paths.SIGNALS_CSV, signals.to_csv())
