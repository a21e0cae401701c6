"""Answers that are numbers, or ratings on a scale."""
