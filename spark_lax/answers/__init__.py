"""How a kind of answer becomes arrays."""
