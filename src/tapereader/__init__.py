"""Deep reinforcement-learning traders, and an honest verdict on whether they beat simple ones."""
