"""The kind "path", whose answers are nodes of a taxonomy."""
