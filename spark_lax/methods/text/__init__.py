"""The methods that merge free text."""
