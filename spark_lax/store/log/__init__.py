"""Atomic commits: attempts, the commit log, and recovery from damage (docs/formats.md)."""
