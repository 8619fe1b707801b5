"""Models saved in an earlier format must open, and decide as they did. Never remake these files."""

from pathlib import Path

import numpy as np
import pytest

from tapereader.agents.decide import decide
from tapereader.agents.model import Model
from tapereader.errors import TapereaderError
from tests.markets import market_of, panel_of, planted_closes

STORED = Path(__file__).parent / "stored"
FIRST_DECISIONS = {
    "dueling_dqn-format-1": [[-0.5], [0.0], [-0.992855], [np.nan]],
    "a2c-format-1": [[0.107703, 0.289139], [0.139072, 0.336976], [0.018041, 0.728006]],
}


@pytest.mark.parametrize(("name", "expected"), FIRST_DECISIONS.items())
def test_a_stored_model_decides_as_it_did(name, expected):
    model = Model.load(STORED / f"{name}.npz")
    closes = planted_closes(300, len(model.symbols))
    decisions = decide(model, market_of(panel_of(closes), test="8", features={"window": 3}))
    np.testing.assert_allclose(decisions.averaged[: len(expected)], expected, atol=1e-5)


def test_a_damaged_model_is_refused(tmp_path):
    (tmp_path / "cut.npz").write_bytes((STORED / "a2c-format-1.npz").read_bytes()[:2000])
    with pytest.raises(TapereaderError, match="not a whole"):
        Model.load(tmp_path / "cut.npz")
