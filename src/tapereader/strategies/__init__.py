"""Baselines, agents, rules and tables of weights, as one kind of thing."""
