# The experiments of the two papers that Tapereader grew from. In a checkout of Tapereader,
# `make papers STUDY=FOLDER` sets each claim beside this study's result. It finds runs by name.
# What a paper states is set here. Where it is silent, the defaults stand.

markets:
  # Paper 1, one asset: the agent sees all of each bar, and trades at the next one's average.
  shanghai: &shanghai
    source: url
    start: "2016-01-04"
    end: "2016-12-30"
    test: 10%
    cost: 0.00025
    fill: next_average
    price_limit: 0.1
    features: {prices: [close, open, high, low], volume: true}
    baselines: [buy_and_hold]
    files:
      - url: https://raw.githubusercontent.com/waditu/czsc/3062dd662c197fe772ad758999793fe127d81a8b/test/data/000001.XSHG_1min.zip
        sha256: "44cbfc3ef5c9848a8fc94bbf9fd66f9845169eb96f9393ee1fb391f13e8fc216"
  amd: &amd
    source: url
    start: "2009-01-02"
    end: "2019-01-02"
    test: 1y
    cost: 0.00025
    fill: next_average
    features: {prices: [close, open, high, low], volume: true}
    baselines: [buy_and_hold]
    symbols: ["AMD"]
    files:
      - url: https://raw.githubusercontent.com/dieperdev/yfinance-stock-data/a342efb774eb9ba994d553f735372ec04e944063/data/AMD.csv
        sha256: "9a32ea8b707681386de63c5bacec95a0bca5b1ba8a253cfe69d3d3ca34fbf1c8"

  # Paper 1, portfolios: trades at the close, and tests on the last year of ten.
  bull: &bull
    source: url
    start: "2009-01-02"
    end: "2019-01-02"
    test: 1y
    cost: 0.00025
    fill: close
    features: {prices: [close, open, high, low], form: relative}
    baselines: [ucrp, follow_winner, follow_loser]
    symbols: ["AAPL", "ADBE", "AMZN", "V", "XOM"]
    files:
      - url: https://raw.githubusercontent.com/dieperdev/yfinance-stock-data/a342efb774eb9ba994d553f735372ec04e944063/data/AAPL.csv
        sha256: "7770a2ee0ec3455cc76b048b2370e50596900477b3d1dde02f84de79d232ccf1"
      - url: https://raw.githubusercontent.com/dieperdev/yfinance-stock-data/a342efb774eb9ba994d553f735372ec04e944063/data/ADBE.csv
        sha256: "fc271c0a80cc608a68d97edbb4d41250cb092202c78e8e21afe10b928549c42f"
      - url: https://raw.githubusercontent.com/dieperdev/yfinance-stock-data/a342efb774eb9ba994d553f735372ec04e944063/data/AMZN.csv
        sha256: "a0cddec72e2ff7a349dbdd105bd8eca62d97b63c2fb947a7df57d0782886af31"
      - url: https://raw.githubusercontent.com/dieperdev/yfinance-stock-data/a342efb774eb9ba994d553f735372ec04e944063/data/V.csv
        sha256: "7f2edac3e96a6ce02a294b19863cd2bdcce35c6db116e2108865910a413277d3"
      - url: https://raw.githubusercontent.com/dieperdev/yfinance-stock-data/a342efb774eb9ba994d553f735372ec04e944063/data/XOM.csv
        sha256: "766a25b84da9b9bcea59565a38b0740c462bcf5d7665d8ed916f092b031fba0c"
  low_volatility: &low_volatility
    <<: *bull
    symbols: ["AFL", "KO", "L", "RSG", "WM"]
    files:
      - url: https://raw.githubusercontent.com/dieperdev/yfinance-stock-data/a342efb774eb9ba994d553f735372ec04e944063/data/AFL.csv
        sha256: "1f34828864c69b8750cc569b8443ef02a31c9c84b6c7e574faee082fbe695df1"
      - url: https://raw.githubusercontent.com/dieperdev/yfinance-stock-data/a342efb774eb9ba994d553f735372ec04e944063/data/KO.csv
        sha256: "1fec5c8b441e307f76b61a2551d687a253946cf7ed4e24294ac5b16c31ab73dd"
      - url: https://raw.githubusercontent.com/dieperdev/yfinance-stock-data/a342efb774eb9ba994d553f735372ec04e944063/data/L.csv
        sha256: "e21c781d5c23615cf58da5c7c757db8da083e17356f15e21657c8384d56726d4"
      - url: https://raw.githubusercontent.com/dieperdev/yfinance-stock-data/a342efb774eb9ba994d553f735372ec04e944063/data/RSG.csv
        sha256: "140b1d91c9578cae40a4b2d9a0d140d13585f041a33bd42f7ed1c0238cc8c031"
      - url: https://raw.githubusercontent.com/dieperdev/yfinance-stock-data/a342efb774eb9ba994d553f735372ec04e944063/data/WM.csv
        sha256: "0131089c3ce4dc3d7da9e4c0107cd247b6afed303f56c137cb432cc49b449b74"
  high_volatility: &high_volatility
    <<: *bull
    symbols: ["AMD", "DVN", "FCX", "STX", "TWTR"]
    files:
      - url: https://raw.githubusercontent.com/dieperdev/yfinance-stock-data/a342efb774eb9ba994d553f735372ec04e944063/data/AMD.csv
        sha256: "9a32ea8b707681386de63c5bacec95a0bca5b1ba8a253cfe69d3d3ca34fbf1c8"
      - url: https://raw.githubusercontent.com/dieperdev/yfinance-stock-data/a342efb774eb9ba994d553f735372ec04e944063/data/DVN.csv
        sha256: "7b45c1287537bd6307dced4081cdb1dc3c9447341b4776f423ce400f2e468b81"
      - url: https://raw.githubusercontent.com/dieperdev/yfinance-stock-data/a342efb774eb9ba994d553f735372ec04e944063/data/FCX.csv
        sha256: "2a02c77cdf4583eb930b30d6f9d6fe8598f93d13d044b706d260b1e13c87d010"
      - url: https://raw.githubusercontent.com/dieperdev/yfinance-stock-data/a342efb774eb9ba994d553f735372ec04e944063/data/STX.csv
        sha256: "269bfd91094834b61385bb655687b35bf02626ebbde1fb8fdc3fbdac95930d9c"
      - url: https://raw.githubusercontent.com/jcwill415/Stock_Market_Data_Analysis/ace77714ab3ce825b77515693f8bd6ed729517df/stock_dfs/TWTR.csv
        sha256: "cd5e3dab93d84976f99ffd76a60d1b1ba1a88427344ad078a54f69025a3ac252"

  # Paper 1 says that a trade costs 0.025%, and the code that it follows charges 0.25%.
  shanghai_costly: {<<: *shanghai, cost: 0.0025}
  amd_costly: {<<: *amd, cost: 0.0025}
  bull_costly: {<<: *bull, cost: 0.0025}
  low_volatility_costly: {<<: *low_volatility, cost: 0.0025}
  high_volatility_costly: {<<: *high_volatility, cost: 0.0025}

  # Paper 2: 2,400 training and 117 test days, no costs. Its text gives windows of 5 and of 20.
  google: &google
    source: url
    start: "2011-01-03"
    end: "2020-12-31"
    test: "117"
    cost: 0
    fill: close
    features: {prices: [close], form: relative, window: 5}
    baselines: [buy_and_hold]
    symbols: ["GOOG"]
    files:
      - url: https://raw.githubusercontent.com/dieperdev/yfinance-stock-data/a342efb774eb9ba994d553f735372ec04e944063/data/GOOG.csv
        sha256: "30f726b36224a2237ed77c6fc62d3751f00d52e72f3347907d396396b2c2be3b"
  google_20: {<<: *google, features: {prices: [close], form: relative, window: 20}}
  cartpole: {source: cartpole}

agents:
  # Paper 1, one asset: ten iterations of 10,000 bars, and a target network that is copied.
  paper1_dqn: &paper1
    algorithm: dqn
    seeds: 10
    actions: orders
    regime_layer: true
    replay: taken
    iterations: 10
    steps: 4000
    lanes: 25
    target_every: 100
    target_rate: 1.0
  paper1_double_dqn: {<<: *paper1, algorithm: double_dqn}

  # Paper 1, portfolios: REINFORCE is not discounted, and DDPG's critic sees only actions taken.
  pg: {algorithm: pg, seeds: 10, noise_on: observations, discount: 1.0}
  ddpg: {algorithm: ddpg, seeds: 10, noise_on: observations, alternatives: 0}
  ppo: {algorithm: ppo, seeds: 10}

  # Paper 2, Google: four dense layers, and 20,000 steps of one bar each.
  paper2_dqn: &paper2
    algorithm: dqn
    seeds: 10
    reward: one_share
    replay: all_actions
    hidden: [64, 64, 64]
    iterations: 20
    steps: 20000
    lanes: 1
    batch_size: 32
  paper2_double_dqn: {<<: *paper2, algorithm: double_dqn}
  paper2_dueling_dqn: {<<: *paper2, algorithm: dueling_dqn}
  paper2_dqn_online: {<<: *paper2, online_steps: 8}

  # Paper 2, CartPole: each agent under each way of exploring.
  dqn_greedy: {algorithm: dqn, seeds: 10, preset: cartpole, exploration: greedy}
  dqn_epsilon_greedy: {algorithm: dqn, seeds: 10, preset: cartpole, exploration: epsilon_greedy}
  dqn_boltzmann: {algorithm: dqn, seeds: 10, preset: cartpole, exploration: boltzmann}
  double_dqn_greedy: {algorithm: double_dqn, seeds: 10, preset: cartpole, exploration: greedy}
  double_dqn_epsilon_greedy: {algorithm: double_dqn, seeds: 10, preset: cartpole, exploration: epsilon_greedy}
  double_dqn_boltzmann: {algorithm: double_dqn, seeds: 10, preset: cartpole, exploration: boltzmann}
  dueling_dqn_greedy: {algorithm: dueling_dqn, seeds: 10, preset: cartpole, exploration: greedy}
  dueling_dqn_epsilon_greedy: {algorithm: dueling_dqn, seeds: 10, preset: cartpole, exploration: epsilon_greedy}
  dueling_dqn_boltzmann: {algorithm: dueling_dqn, seeds: 10, preset: cartpole, exploration: boltzmann}

runs:
  shanghai-dqn: {market: shanghai, agent: paper1_dqn}
  shanghai-double_dqn: {market: shanghai, agent: paper1_double_dqn}
  amd-dqn: {market: amd, agent: paper1_dqn}
  amd-double_dqn: {market: amd, agent: paper1_double_dqn}
  bull-pg: {market: bull, agent: pg}
  bull-ddpg: {market: bull, agent: ddpg}
  bull-ppo: {market: bull, agent: ppo}
  low_volatility-pg: {market: low_volatility, agent: pg}
  low_volatility-ddpg: {market: low_volatility, agent: ddpg}
  low_volatility-ppo: {market: low_volatility, agent: ppo}
  high_volatility-pg: {market: high_volatility, agent: pg}
  high_volatility-ddpg: {market: high_volatility, agent: ddpg}
  high_volatility-ppo: {market: high_volatility, agent: ppo}
  shanghai_costly-dqn: {market: shanghai_costly, agent: paper1_dqn}
  shanghai_costly-double_dqn: {market: shanghai_costly, agent: paper1_double_dqn}
  amd_costly-dqn: {market: amd_costly, agent: paper1_dqn}
  amd_costly-double_dqn: {market: amd_costly, agent: paper1_double_dqn}
  bull_costly-pg: {market: bull_costly, agent: pg}
  bull_costly-ddpg: {market: bull_costly, agent: ddpg}
  low_volatility_costly-pg: {market: low_volatility_costly, agent: pg}
  low_volatility_costly-ddpg: {market: low_volatility_costly, agent: ddpg}
  high_volatility_costly-pg: {market: high_volatility_costly, agent: pg}
  high_volatility_costly-ddpg: {market: high_volatility_costly, agent: ddpg}
  google-dqn: {market: google, agent: paper2_dqn}
  google-double_dqn: {market: google, agent: paper2_double_dqn}
  google-dueling_dqn: {market: google, agent: paper2_dueling_dqn}
  google_20-dqn: {market: google_20, agent: paper2_dqn}
  google_20-double_dqn: {market: google_20, agent: paper2_double_dqn}
  google_20-dueling_dqn: {market: google_20, agent: paper2_dueling_dqn}
  google-dqn_online: {market: google, agent: paper2_dqn_online}
  cartpole-dqn_greedy: {market: cartpole, agent: dqn_greedy}
  cartpole-dqn_epsilon_greedy: {market: cartpole, agent: dqn_epsilon_greedy}
  cartpole-dqn_boltzmann: {market: cartpole, agent: dqn_boltzmann}
  cartpole-double_dqn_greedy: {market: cartpole, agent: double_dqn_greedy}
  cartpole-double_dqn_epsilon_greedy: {market: cartpole, agent: double_dqn_epsilon_greedy}
  cartpole-double_dqn_boltzmann: {market: cartpole, agent: double_dqn_boltzmann}
  cartpole-dueling_dqn_greedy: {market: cartpole, agent: dueling_dqn_greedy}
  cartpole-dueling_dqn_epsilon_greedy: {market: cartpole, agent: dueling_dqn_epsilon_greedy}
  cartpole-dueling_dqn_boltzmann: {market: cartpole, agent: dueling_dqn_boltzmann}
