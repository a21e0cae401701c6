"""Answers that are one class."""
