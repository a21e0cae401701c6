"""The kind "text", whose answers are transcriptions, translations or other free text."""
