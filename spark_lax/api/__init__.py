"""The public functions: each checks its arguments, picks the engine, and returns a result."""
