"""The methods that learn how far to trust each worker, by the kind of answer that they serve."""
