"""Demographic parity: one threshold for each group, found on histograms of the scores."""
