"""The methods that merge spans and boxes. Both are marks: regions with a class."""
