# Diversified futures, long and short at a steady risk. docs/futures.md describes the files.
# Edit, run `dvc repro`, then `dvc metrics diff`. Every setting is listed in docs/params.md.

markets:
  futures:
    source: file
    path: closes.csv
    instruments: instruments.csv
    futures: true
    adjusted: true # An index of returns has no splits, so a large move is real.
    fill: next_close # The closes of one date are hours apart.
    target_volatility: 0.15
    limits: {min_weight: -5, max_weight: 5, gross: 25} # Wide, as short bonds move little.
    rebalance: bar
    benchmark: equal_risk
    test: 50%
    folds: 4 # Each is traded by models trained on all the bars before it.
    features:
      window: 5
      horizons: [5, 21, 63, 126, 252]
      trend: true
      volatility: true
      rank: true
      files: {carry: carry.csv}
    baselines: [equal_risk, tsmom, carry, blend, ridge, boosted]

agents: # A rule that is entered here gets a verdict, as an agent does.
  tsmom: {rule: tsmom}
  carry: {rule: carry}
  blend: {rule: blend}
  eiie: {algorithm: eiie, seeds: 4}

runs:
  futures-tsmom: {market: futures, agent: tsmom}
  futures-carry: {market: futures, agent: carry}
  futures-blend: {market: futures, agent: blend}
  futures-eiie: {market: futures, agent: eiie}
