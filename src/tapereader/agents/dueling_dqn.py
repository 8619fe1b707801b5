"""Dueling DQN: paper 2, section II.C.

It learns from the double target. What sets it apart is the head of `networks.QNetwork`, which
adds a state's value to each action's advantage.
"""

from tapereader.agents.double_dqn import DoubleDQN

LEARNER = DoubleDQN
