"""CartPole-v1, on which paper 2 compares the Q agents: a check that they learn, with no prices."""
