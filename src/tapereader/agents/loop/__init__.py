"""The training loop that every algorithm shares."""
