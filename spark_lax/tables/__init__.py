"""The columns of the result tables, built from arrays."""
