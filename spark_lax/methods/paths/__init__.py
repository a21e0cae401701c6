"""The methods that choose a node of a taxonomy."""
