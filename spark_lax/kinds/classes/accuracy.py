"""A worker's accuracy and its interval, from the other votes on their tasks and from gold."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spark_lax.core.counts import Totals
from spark_lax.core.intervals import Z_95
from spark_lax.methods.classes.peer_review import REVIEW_COLUMNS, crowd_skill, skill_of_peers

# How firmly `accuracy` is held at the crowd's, in votes on gold.
_STRENGTH = 6.0
# Workers who share mistakes agree more than their accuracy explains. Until gold shows what share of their lead over
# guessing is real, it is taken to be 1, and to lie below that with this standard deviation.
_SHARED_MISTAKES = 0.2


class Evidence(NamedTuple):
    """Sums for each worker. Their accuracy is about 1 / K + `lead` / `information`."""

    # The votes that could be checked.
    votes: np.ndarray
    lead: np.ndarray
    information: np.ndarray
    # At the accuracy a, the variance of `lead` is a·(1 − a)·`squared_information` + `noise`.
    squared_information: np.ndarray
    noise: np.ndarray
    # The lead that the same answers would have on tasks picked at random.
    blind_lead: np.ndarray
    # The part of `information` that comes from other votes, and not from gold.
    peer_information: np.ndarray


class Discount(NamedTuple):
    """The share of a lead measured against other votes that is real, with its standard error."""

    factor: float = 1.0
    error: float = _SHARED_MISTAKES


@dataclass(frozen=True)
class Yardstick:
    """What each worker's evidence is read against."""

    class_count: int
    # The sums over all workers.
    crowd: Evidence
    discount: Discount
    # The tasks with two votes or more, which show how skilled the crowd is.
    paired_tasks: float

    @property
    def guess(self) -> float:
        return 1 / self.class_count

    @property
    def crowd_accuracy(self) -> float:
        return float(np.clip(self.guess + _ratio(self.crowd.lead, self.crowd.information), 0, 1))

    @property
    def crowd_lead_over_chance(self) -> float:
        return float(_ratio(self.crowd.lead - self.crowd.blind_lead, self.crowd.information))

    def chance(self, evidence: Evidence) -> np.ndarray:
        """The accuracy of someone who gives the same answers without looking."""
        return self.guess + _ratio(evidence.blind_lead, evidence.information)

    def sampling_interval(self, evidence: Evidence, z: float = Z_95) -> tuple[np.ndarray, np.ndarray]:
        """The accuracies that a score test does not reject. On gold alone it is Wilson's interval."""
        information = np.where(evidence.information > 0, evidence.information, np.nan)
        observed = np.clip(self.guess + evidence.lead / information, 0, 1)
        binomial = z**2 * evidence.squared_information / information**2
        noise = z**2 * evidence.noise / information**2
        centre = (observed + binomial / 2) / (1 + binomial)
        spread = np.sqrt(binomial * observed * (1 - observed) + binomial**2 / 4 + noise * (1 + binomial))
        return centre - spread / (1 + binomial), centre + spread / (1 + binomial)

    def accuracy_columns(self, evidence: Evidence) -> dict[str, np.ndarray]:
        """NaN for a worker none of whose votes could be checked."""
        information = np.where(evidence.information > 0, evidence.information, np.nan)
        observed = self.guess + evidence.lead / information
        # The number of gold votes that would say as much, for a worker who is right three times in four.
        worth = information**2 / (evidence.squared_information + evidence.noise / (0.75 * 0.25))
        accuracy = np.clip((worth * observed + _STRENGTH * self.crowd_accuracy) / (worth + _STRENGTH), 0, 1)

        # These errors are in the peers, so more votes by the same worker do not shrink them.
        lead_from_peers = np.abs(accuracy - self.guess) * evidence.peer_information / information
        lead_from_peers /= max(self.discount.factor, 0.1)
        peer_error = self._relative_error_of_peers(evidence)
        discount_margin = Z_95 * self.discount.error
        toward_guessing = lead_from_peers * np.hypot(Z_95 * peer_error, discount_margin)
        away_from_guessing = lead_from_peers * np.hypot(
            Z_95 * peer_error, min(discount_margin, 1 - self.discount.factor)
        )
        is_above = accuracy >= self.guess

        observed = np.clip(observed, 0, 1)
        low, high = self.sampling_interval(evidence)
        low = observed - np.hypot(observed - low, np.where(is_above, toward_guessing, away_from_guessing))
        high = observed + np.hypot(high - observed, np.where(is_above, away_from_guessing, toward_guessing))
        return {
            "accuracy": accuracy,
            "accuracy_low": np.clip(np.minimum(low, accuracy), 0, 1),
            "accuracy_high": np.clip(np.maximum(high, accuracy), 0, 1),
        }

    def _relative_error_of_peers(self, evidence: Evidence) -> np.ndarray:
        """The peers' skill is only an estimate, and of two workers alone nobody can tell which is the better."""
        skill = max((self.crowd_accuracy - self.guess) / (1 - self.guess), 0.1)
        from_few_tasks = (1 - skill**2) / (3 * skill**2 * np.sqrt(max(self.paired_tasks, 1)))
        from_few_workers = (1 - skill**2) * 1.5 * (evidence.votes / max(float(self.crowd.votes), 1)) ** 2
        return np.hypot(from_few_tasks, from_few_workers)


def evidence_of_review(sums: Mapping[str, np.ndarray], discount: Discount, class_count: int) -> Evidence:
    """From the columns of `peer_review.review_votes`."""
    gold_votes = sums["gold_votes"]
    doubt = sums["information"] - sums["squared_information"]
    return Evidence(
        votes=sums["reviewed"] + gold_votes,
        lead=discount.factor * sums["lead"] + sums["gold_right"] - gold_votes / class_count,
        information=sums["information"] + gold_votes,
        squared_information=sums["squared_information"] + gold_votes,
        noise=np.maximum(doubt, 0) * (1 - 1 / class_count) / 2,
        blind_lead=discount.factor * sums["blind_lead"] + sums["gold_blind_lead"],
        peer_information=sums["information"],
    )


def yardstick_of_review(totals: Totals, class_count: int) -> Yardstick:
    discount = _discount_from_gold(totals, class_count)
    crowd = evidence_of_review(dict(zip(REVIEW_COLUMNS, totals["workers"], strict=True)), discount, class_count)
    return Yardstick(class_count, crowd, discount, float(totals["paired_tasks"]))


class Agreement(NamedTuple):
    """Sums over the votes that could be checked: their number, their agreement, and what chance would give."""

    paired: np.ndarray
    peers: np.ndarray
    chance: np.ndarray


def evidence_of_agreement(agreement: Agreement, crowd: Agreement, class_count: int) -> Evidence:
    """From plain agreement, which is all that a store keeps. Every peer counts as a typical one."""
    paired = agreement.paired
    lead = agreement.peers - paired / class_count
    skill = crowd_skill(float(crowd.paired), float(crowd.peers - crowd.paired / class_count), class_count)
    peers = skill_of_peers(paired, lead, float(crowd.paired), skill, class_count)
    return Evidence(
        votes=paired,
        lead=lead,
        information=paired * peers,
        squared_information=paired * peers**2,
        noise=paired * (1 - peers) * np.maximum((1 + peers) / class_count * (1 - 1 / class_count), peers / 2),
        blind_lead=agreement.chance - paired / class_count,
        peer_information=paired * peers,
    )


def yardstick_of_agreement(crowd: Agreement, class_count: int) -> Yardstick:
    # The tallies do not count tasks, so each is taken to have five votes.
    return Yardstick(class_count, evidence_of_agreement(crowd, crowd, class_count), Discount(), float(crowd.paired) / 5)


def _discount_from_gold(totals: Totals, class_count: int) -> Discount:
    """The ratio of the true lead to the lead against peers, on the gold tasks, shrunk toward 1."""
    tasks, votes, information = totals["gold_size"]
    true_lead, peer_lead = totals["gold_leads"]
    if not tasks or peer_lead <= 0:
        return Discount()
    scale = information / votes
    ratio = scale * true_lead / peer_lead
    residual = np.array([scale, -ratio])
    # A few gold tasks may hold no shared mistake by luck, so the variance counts one that was not seen.
    unseen = (information / tasks * (1 - 1 / class_count)) ** 2
    precision = peer_lead**2 / (residual @ totals["gold_products"] @ residual + unseen)
    prior_precision = _SHARED_MISTAKES**-2
    factor = (precision * ratio + prior_precision) / (precision + prior_precision)
    return Discount(float(np.clip(factor, 0, 1)), float((precision + prior_precision) ** -0.5))


def _ratio(sums: np.ndarray, information: np.ndarray) -> np.ndarray:
    return sums / np.where(information > 0, information, np.nan)
