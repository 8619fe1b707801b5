"""Reinforcement learning around a conventional portfolio, as paper 1's conclusion proposes.

It learns as `eiie` does. `allocation.Allocator` keeps `1 - bound` of wealth in the anchor
portfolio and lets the policy place the rest, so no weight strays from the anchor's by more.
"""

from tapereader.agents.eiie import EIIE

LEARNER = EIIE
