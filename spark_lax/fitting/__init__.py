"""From a table of votes to a result and a model: the engine and the methods put together."""
