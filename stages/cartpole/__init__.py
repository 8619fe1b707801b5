"""CartPole has no prices. These run in place of the scripts of the same names."""
