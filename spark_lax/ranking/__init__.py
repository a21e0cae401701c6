"""Scores of items from pairwise comparisons."""
