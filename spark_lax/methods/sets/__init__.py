"""The methods for answers that are sets of classes."""
