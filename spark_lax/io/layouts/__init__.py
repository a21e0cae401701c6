"""The ways in which a table can hold votes: long, wide, survey, counts and lists."""
