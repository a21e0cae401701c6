"""The kinds of answer. `base.Kind` says what each provides, and `registry` lists them."""
