"""A store between tables: `following` reads a source's changes, and `publishing` keeps tables equal to the store."""
