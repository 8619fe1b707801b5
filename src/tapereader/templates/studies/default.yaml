# Edit, run `dvc repro`, then `dvc metrics diff`. Every setting is listed in docs/params.md.
# Keep dates and tickers in quotes. A cost of 0.00025 is 0.025% of each purchase and sale.

markets: # where prices come from, and the rules of trading them
  sp500: {source: arch, symbols: ["SP500"], start: "2009-01-02", end: "2019-01-02", test: 1y, cost: 0.00025}
  amd: {source: skfolio, symbols: ["AMD"], start: "2009-01-02", end: "2019-01-02", test: 1y, cost: 0.00025}
  # The five packaged stocks that grew most, moved least and moved most from 2009 to 2017.
  bull: {source: skfolio, symbols: ["AAPL", "AMD", "HD", "MSFT", "UNH"], start: "2009-01-02", end: "2019-01-02", test: 1y, cost: 0.00025}
  low_volatility: {source: skfolio, symbols: ["JNJ", "KO", "PEP", "PG", "WMT"], start: "2009-01-02", end: "2019-01-02", test: 1y, cost: 0.00025}
  high_volatility: {source: skfolio, symbols: ["AMD", "BAC", "BBY", "JPM", "RRC"], start: "2009-01-02", end: "2019-01-02", test: 1y, cost: 0.00025}
  # A control: made-up minute bars with a planted signal, which a sound agent must find.
  simulated_minute: {source: simulated, interval: minute, simulation: {bars: 30000, phi: 0.3, volatility: 0.002}, test: 10%, fill: close, cost: 0.00025}
  cartpole: {source: cartpole}

agents: # an algorithm and its settings
  dqn: {algorithm: dqn, seeds: 10, learning_rate: 3.0e-3}
  double_dqn: {algorithm: double_dqn, seeds: 10, learning_rate: 3.0e-3}
  dueling_dqn: {algorithm: dueling_dqn, seeds: 10, learning_rate: 3.0e-3}
  pg: {algorithm: pg, seeds: 10, learning_rate: 3.0e-3}
  ddpg: {algorithm: ddpg, seeds: 10, learning_rate: 3.0e-3}
  ppo: {algorithm: ppo, seeds: 10, learning_rate: 3.0e-3}
  a2c: {algorithm: a2c, seeds: 10, learning_rate: 3.0e-3}
  eiie: {algorithm: eiie, seeds: 10, learning_rate: 3.0e-3}
  tilt: {algorithm: tilt, seeds: 10, learning_rate: 3.0e-3}
  cartpole_dueling_dqn: {algorithm: dueling_dqn, seeds: 10, preset: cartpole}

runs: # which agent trains on which market
  sp500-dqn: {market: sp500, agent: dqn}
  sp500-double_dqn: {market: sp500, agent: double_dqn}
  sp500-dueling_dqn: {market: sp500, agent: dueling_dqn}
  amd-dqn: {market: amd, agent: dqn}
  amd-double_dqn: {market: amd, agent: double_dqn}
  bull-pg: {market: bull, agent: pg}
  bull-ddpg: {market: bull, agent: ddpg}
  bull-eiie: {market: bull, agent: eiie}
  low_volatility-pg: {market: low_volatility, agent: pg}
  low_volatility-ddpg: {market: low_volatility, agent: ddpg}
  low_volatility-tilt: {market: low_volatility, agent: tilt}
  high_volatility-pg: {market: high_volatility, agent: pg}
  high_volatility-ddpg: {market: high_volatility, agent: ddpg}
  high_volatility-ppo: {market: high_volatility, agent: ppo}
  high_volatility-a2c: {market: high_volatility, agent: a2c}
  simulated_minute-dueling_dqn: {market: simulated_minute, agent: dueling_dqn}
  cartpole-dueling_dqn: {market: cartpole, agent: cartpole_dueling_dqn}
