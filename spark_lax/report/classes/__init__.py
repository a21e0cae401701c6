"""The report on labels that are classes, from a run or a store: its facts, findings and cards."""
