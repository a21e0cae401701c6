"""All that users store, by version (docs/formats.md)."""
