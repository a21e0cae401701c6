"""The label store: nightly and streaming aggregation, exactly once."""
