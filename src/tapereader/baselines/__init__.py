"""Strategies that are not reinforcement learning. `registry` lists them."""
