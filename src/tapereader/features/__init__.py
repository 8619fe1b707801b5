"""What agents see of the prices, and which bars they may learn from."""
