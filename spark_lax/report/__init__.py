"""The HTML report: bounded aggregates, findings in words, and charts."""
