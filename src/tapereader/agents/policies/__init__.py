"""How an agent turns windows and holdings into target weights, in training and after it."""
