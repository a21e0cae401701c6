"""Where the gold cannot bear out the intervals of rates."""

import numpy as np
import pyarrow.compute as pc

from spark_lax.core.sampling import is_unlike_a_random_sample
from spark_lax.errors import InputWarning, ReliabilityWarning, SparkLaxWarning
from spark_lax.evaluation.ppi import FEWEST_FOR_SLOPE
from spark_lax.evaluation.rates import QuestionRates
from spark_lax.wording import counted, listed

RANDOM_GOLD = "The intervals hold only if the gold tasks are a random sample of all tasks, or of each group."


def warnings_about(rates: QuestionRates) -> list[SparkLaxWarning]:
    warnings: list[SparkLaxWarning] = []
    if _is_gold_unlike_the_rest(rates):
        warnings.append(
            ReliabilityWarning(
                "The gold is no random sample: the votes on it are unlike those on the other tasks. The estimates and "
                "their intervals may not hold. Draw the gold at random, from all tasks or from each group."
            )
        )
    gold = rates.totals.sums.gold[0, : len(rates.groups)] if len(rates.groups) else rates.pooled_sums.gold[0]
    fewest = 1 if rates.is_share else FEWEST_FOR_SLOPE
    if (gold < fewest).any():
        names = listed(pc.filter(rates.groups, gold < fewest).to_pylist(), 5) if len(rates.groups) else "the whole"
        problem = "no gold, and so no rate" if rates.is_share else f"fewer than {fewest} gold tasks, too few for a mean"
        warnings.append(ReliabilityWarning(f"For {names} there is {problem}. The intervals may not hold. Add gold."))
    if not rates.is_share:
        warnings += _about_extreme_gold(rates)
    if rates.products is not None and len(rates.groups) > 1 and not _shared_prompts(rates.products):
        warnings.append(
            InputWarning(
                "No prompt has gold in two groups, so pairing gains nothing. Check pair_col, and draw the gold by "
                "prompt, with every system's answer to it."
            )
        )
    return warnings


def _is_gold_unlike_the_rest(rates: QuestionRates) -> bool:
    """By how doubtful its tasks are, and by what is predicted for them."""
    sums = rates.totals.sums
    commonest = sums.f.sum(axis=1).argmax()
    predicted = np.array([[sums.tasks, sums.f, sums.ff], [sums.gold, sums.gold_f, sums.gold_ff]])[:, :, commonest]
    for population, sample in (rates.totals.doubt, predicted):
        count, total, squares = population.sum(axis=1)
        deviation = np.sqrt(max(squares / count - (total / count) ** 2, 1e-12 * squares / count))
        # Numbers have no bounds, and a long tail would make the test too eager.
        if is_unlike_a_random_sample(population, sample, 1.0 if rates.is_share else 16 * deviation):
            return True
    return False


def _about_extreme_gold(rates: QuestionRates) -> list[SparkLaxWarning]:
    sums = rates.pooled_sums
    gold = sums.gold.item()
    if gold < FEWEST_FOR_SLOPE:
        return []
    mean_miss = (sums.gold_mean - sums.predicted_on_gold).item()
    squares = sums.scatter().residual(np.ones(1)).item()
    worst = max(rates.totals.misses, key=lambda miss: abs(miss.size - mean_miss))
    # The largest of n normal errors has about 2·log(n) of their n squares.
    if (worst.size - mean_miss) ** 2 <= max(0.15, 4.5 * np.log(gold) / gold) * squares + 1e-12 * sums.yy.item():
        return []
    return [
        ReliabilityWarning(
            f"The intervals may not hold, as one of the {counted(round(gold), 'gold task')} outweighs many others: "
            f"that of '{worst.task[:60]}' is {abs(worst.size):.4g} from its votes. Check it. If the numbers span "
            "several orders of size, take their logarithm."
        )
    ]


def _shared_prompts(products: np.ndarray) -> bool:
    together = products[0, :-1, 0, :-1, 0]
    return bool(np.triu(together, 1).any())
