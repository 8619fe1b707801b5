# The pipeline of every study. Change params.yaml, not this file: Tapereader writes it from its
# scripts in stages/, one for each stage.
#
# `prepare` checks params.yaml and writes a fingerprint for each other stage: a hash of the code
# that it runs, yours included, of its settings with their defaults, and of your own files.
#
# Downloads, the forward log and tuning trials are no stage's output, so DVC never rolls them back.
# Folders where you may keep files of your own are `cache: false`, so that DVC never clears them.
vars:
  - study_format: 3 # `tapereader upgrade` raises it.

stages:
  # Check params, restore records, download missing prices, and write the stages' fingerprints.
  prepare:
    cmd: tapereader stage prepare
    always_changed: true
    outs:
      - data/fingerprints

  # Read every market's source into a table of quotes, faults and all.
  ingest:
    cmd: tapereader stage ingest
    deps:
      - data/fingerprints/ingest.json
    outs:
      - data/raw

  # Check, repair and adjust every market's quotes, and report all their faults at once.
  validate:
    cmd: tapereader stage validate
    deps:
      - data/fingerprints/validate.json
      - data/raw
    outs:
      - data/clean

  # Turn every market's clean bars into the channels that agents see.
  features:
    cmd: tapereader stage features
    deps:
      - data/fingerprints/features.json
      - data/clean
    outs:
      - data/features

  # Cut every market into folds, fit their scalers, and write what training may see.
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
      - data/manifests

  # Train one run's agent on its market's training file.
  train:
    foreach: ${runs}
    do:
      cmd: tapereader stage train ${key}
      params:
        - agents.${item.agent}
      deps:
        - data/fingerprints/train/${key}.json
        - data/train/${item.market}.npz
      outs:
        - models/${item.market}/${item.agent}.npz

  # Score one market's strategies and baselines, and keep their decisions.
  evaluate:
    foreach: ${markets}
    do:
      cmd: tapereader stage evaluate ${key}
      params:
        - markets.${key}
      deps:
        - data/fingerprints/evaluate/${key}.json
        - data/manifests/${key}.json
        - models/${key}
      outs:
        - data/decisions/${key}:
            persist: true
            cache: false
        - data/results/${key}

  # Write every market's next positions, and score the forward log.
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

  # Turn every market's results into the metrics, the page, the figures and the terminal's table.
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
