"""Inter-rater reliability: how far the workers agree."""
