"""The kinds "spans" and "boxes", whose answers are lists of marks."""
