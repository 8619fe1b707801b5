# The pipeline of every study. Change params.yaml, not this file.
#
# `prepare` checks params.yaml and writes a fingerprint for each other stage: a hash of the
# installed code that it runs, of its settings with their defaults, and of its price files.
#
# Downloads, the forward log and tuning trials are no stage's output, so DVC never rolls them back.
# Folders where you may keep files of your own are `cache: false`, so that DVC never clears them.
vars:
  - study_format: 2 # `tapereader upgrade` raises it.

stages:
  prepare:
    cmd: tapereader stage prepare
    always_changed: true
    outs:
      - data/fingerprints

  ingest:
    foreach: ${markets}
    do:
      cmd: tapereader stage ingest ${key}
      params:
        - markets.${key}
      deps:
        - data/fingerprints/ingest/${key}.json
      outs:
        - data/raw/${key}.parquet

  validate:
    cmd: tapereader stage validate
    deps:
      - data/fingerprints/validate.json
      - data/raw
    outs:
      - data/clean

  features:
    cmd: tapereader stage features
    deps:
      - data/fingerprints/features.json
      - data/clean
    outs:
      - data/features

  split:
    cmd: tapereader stage split
    deps:
      - data/fingerprints/split.json
      - data/clean
      - data/features
    outs:
      - data/folds
      - data/train:
          persist: true

  train:
    foreach: ${runs}
    do:
      cmd: tapereader stage train ${key}
      params:
        - agents.${item.agent}
      deps:
        - data/fingerprints/train/${item.agent}.json
        - data/train/${item.market}.npz
      outs:
        - models/${item.market}/${item.agent}.npz

  evaluate:
    foreach: ${markets}
    do:
      cmd: tapereader stage evaluate ${key}
      params:
        - markets.${key}
      deps:
        - data/fingerprints/evaluate/${key}.json
        - data/clean/${key}.parquet
        - data/clean/${key}.json
        - data/features/${key}.npy
        - data/folds/${key}.json
        - models/${key}
      outs:
        - data/decisions/${key}:
            persist: true
            cache: false
        - data/results/${key}

  # From here on outputs persist, so that a failed run leaves the last good ones in place.
  signals:
    cmd: tapereader stage signals
    deps:
      - data/fingerprints/signals.json
      - data/fingerprints/all.json
      - data/clean
      - data/results
    outs:
      - data/signals.json:
          persist: true
      - reports/signals.csv:
          persist: true

  report:
    cmd: tapereader stage report
    deps:
      - data/fingerprints/report.json
      - data/results
      - data/signals.json
    outs:
      - reports/index.html:
          persist: true
      - reports/plots:
          persist: true
          cache: false
      - reports/summary.md:
          persist: true
          cache: false
      - reports/figures:
          persist: true
          cache: false
    metrics:
      - reports/metrics.json:
          persist: true
          cache: false

plots:
  - reports/plots:
      template: .dvc/plots/wealth_plot.json
      x: timestamp
      y: wealth
