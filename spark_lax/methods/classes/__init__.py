"""The methods for answers that are one class."""
