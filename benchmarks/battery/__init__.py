"""Simulations that every interval, probability, threshold and flag must pass. Run `python -m benchmarks.battery`."""
