"""Leaving no trace of erased workers: `plan` finds them, `rewrite` writes the store anew, and `traces` deletes."""
