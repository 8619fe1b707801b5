"""What the first stage refuses and makes ready."""

from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tapereader.errors import TapereaderError
from tapereader.params.study import Params
from tapereader.pipeline import paths, prepare
from tapereader.records.places import RECORDS

PIPELINE = Path(__file__).parents[2] / "dvc.yaml"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def prepare_prices_at(path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("date,close\n")
    markets = {"m": {"source": "file", "path": path}}
    prepare.run(Params.parse({"markets": markets, "agents": {}, "runs": {}}), "")


@pytest.mark.parametrize("path", ["data/clean/a.csv", "data/train/a.csv", "data/raw/../raw/m.csv"])
def test_prices_where_a_stage_would_delete_them_are_refused(path):
    with pytest.raises(TapereaderError, match="Move it elsewhere"):
        prepare_prices_at(path)


def test_no_folder_is_left_empty_for_dvc_to_warn_of():
    prepare_prices_at("data/a.csv")
    assert any(paths.models("m").iterdir())


def test_every_output_is_known_as_one_and_none_is_a_record():
    unknown = []
    for stage in YAML(typ="safe").load(PIPELINE)["stages"].values():
        stage = stage.get("do", stage)
        for out in stage["outs"] + stage.get("metrics", []):
            [name] = out if isinstance(out, dict) else [out]
            if not any(map(Path(name).is_relative_to, paths.OUTPUTS)):
                unknown.append(name)
    assert unknown == []
    assert not any(one.is_relative_to(out) for one in RECORDS for out in paths.OUTPUTS)
