"""Fair labels. `parity` and `lp` fit the criteria, behind `criterion.Criterion`, and `audit` only measures."""
