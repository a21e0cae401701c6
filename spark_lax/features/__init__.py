"""Learning from what the tasks look like: embeddings, numeric columns, or a classifier's probabilities."""
