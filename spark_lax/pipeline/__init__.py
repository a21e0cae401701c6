"""From shards of votes to the tables of a result, in the same way for every kind of answer."""
