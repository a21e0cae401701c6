"""One file for each family of promises. Each has a list `PROMISES`, which the battery finds by itself."""
