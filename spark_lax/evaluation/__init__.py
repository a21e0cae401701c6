"""Measuring against the truth: true rates from biased judges and a little gold."""
