# Funds of shares, bonds, property and commodities, held long at a steady risk.
# Edit, run `dvc repro`, then `dvc metrics diff`. Every setting is listed in docs/params.md.

markets:
  etfs:
    source: yahoo
    symbols: ["SPY", "QQQ", "IWM", "EFA", "EEM", "EWJ", "VNQ", "TLT", "IEF", "LQD", "HYG", "TIP", "GLD", "DBC"]
    start: "2004-01-01"
    cost: 0.0005 # 0.05% of each purchase and sale.
    cash_rate: 0.02 # Earned on cash and paid on loans. A file of T-bill rates is truer: docs/costs.md.
    target_volatility: 0.08
    limits: {min_weight: 0, max_weight: 0.3, gross: 2}
    rebalance: weekly
    benchmark: ucrp # Equal weights, at the same risk.
    test: "2015-01-01"
    refit: yearly # Each year is traded by models trained on all the bars before it.
    features:
      window: 5
      horizons: [5, 21, 63, 126, 252]
      trend: true
      volatility: true
      rank: true
    baselines: [ucrp, equal_risk, tsmom, blend, momentum, ridge, boosted]

agents: # A rule that is entered here gets a verdict, as an agent does.
  equal_risk: {rule: equal_risk}
  tsmom: {rule: tsmom}
  blend: {rule: blend}
  eiie: {algorithm: eiie, seeds: 4}

runs:
  etfs-equal_risk: {market: etfs, agent: equal_risk}
  etfs-tsmom: {market: etfs, agent: tsmom}
  etfs-blend: {market: etfs, agent: blend}
  etfs-eiie: {market: etfs, agent: eiie}
