"""Agents that learn. `training.train` makes a `model.Model`, and `decide.decide` trades with it.

algorithms/  how each agent learns, with its settings: one file each
networks/    from a window of bars to a few numbers: one file each
policies/    from those numbers and the holdings to target weights
tasks/       a market as training sees it, and the score on its validation bars
loop/        the compiled loop, Adam, replay and checkpoints

Only training imports TensorFlow.
"""
