"""Applying one batch to a store. `transaction` is the place to start reading."""
