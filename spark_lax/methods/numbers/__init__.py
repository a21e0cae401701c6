"""The methods for answers that are numbers or ratings."""
