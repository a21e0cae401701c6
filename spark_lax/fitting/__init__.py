"""Sharding votes and fitting methods to them, on either engine."""
