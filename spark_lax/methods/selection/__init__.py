"""Choosing a method for classes, scoring it on held-out gold, and calibrating its confidence."""
