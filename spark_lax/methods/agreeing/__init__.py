"""The sums behind the coefficients of agreement. Every run uses them for its alpha."""

from spark_lax.methods.agreeing.margins import TooManyAnswersError
from spark_lax.methods.agreeing.sums import alpha_of

__all__ = ["TooManyAnswersError", "alpha_of"]
