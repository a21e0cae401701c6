"""The labelling loop: which votes to buy next, what an expert should check, and what to train on."""
