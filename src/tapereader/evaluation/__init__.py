"""Backtests, metrics, statistics and the verdict."""
