"""Checking votes, sharding them, running kernels over the shards, merging and voting."""
