"""Applying one batch to a store. `operations` is the place to start reading."""
