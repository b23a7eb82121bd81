"""The run of `Criteria`: fit every size, then share the work between their towers and Imai's coefficients."""

from abc import abstractmethod
from typing import Any

import numpy as np

from explorer.core.result import Result, Work
from explorer.core.run import Run
from explorer.numerics.threads import mapped
from explorer.numerics.weights import normalised
from explorer.samplers.criteria.coefficients import Coefficients
from explorer.samplers.criteria.scorecard import ESTIMATED, SCALES, Scorecard, Scores
from explorer.samplers.criteria.tower import Effort, Tower

#: In units of a problem's cost, roughly nanoseconds: for all towers, for the coefficients, and for one sweep of one
#: rung of every size if ladders are to be full.
TOWERS_COST, COEFFICIENTS_COST, DEAREST_SWEEP = 6e9, 3e9, 3e5
WARMUP, DRAWS, ROWS = 8, 1024, 4000
MOST_DOUBTS, PARTS_AT_ONCE = 3, 4


class ScoringRun(Run):
    """A step fits one size, or advances the parts that lag most: a tower by a block, the coefficients by a data set.

    Parts share nothing, so they advance side by side.
    """

    def __init__(self, problem: Any, method: Any, seed: int, threads: int, cards: list[Scorecard]) -> None:
        super().__init__(problem, method, seed, threads)
        self.cards, self.planned = cards, 250
        self.coefficients: Coefficients | None = None

    @abstractmethod
    def _begin_sampling(self, card: Scorecard) -> None:
        """Raise the towers of a card whose fits are done."""

    def _towers(self) -> list[Tower]:
        return [tower for card in self.cards for tower in card.towers.values()]

    def _parts(self) -> list[Tower | Coefficients]:
        return [*self._towers(), *filter(None, [self.coefficients])]

    def _fit(self, card: Scorecard) -> None:
        card.fit_next(self.threads)
        if card.fitted:
            self._begin_sampling(card)

    def _advance(self, most: int) -> None:
        if unfitted := [card for card in self.cards if not card.fitted]:
            self._fit(unfitted[0])
        elif waiting := [part for part in self._parts() if not part.finished]:
            lagging = sorted(waiting, key=self._progress)[:PARTS_AT_ONCE]
            dearest_first = sorted(lagging, key=lambda part: -part.spent / part.blocks if part.blocks else 0)
            mapped(lambda part: part.advance(), dearest_first, self.threads)
        self.steps += 1
        self.finished = self.cards[-1].fitted and all(part.finished for part in self._parts())
        left = sum(tower.goal - tower.blocks for tower in self._towers()) // PARTS_AT_ONCE
        self._expect_at_least(self.steps + left + self.steps // 10 + 1)

    def _progress(self, part: Tower | Coefficients) -> float:
        """Towers keep level with one another. The coefficients spend as much as all of them, so as not to end alone."""
        if isinstance(part, Tower):
            return part.blocks
        towers = self._towers()
        return 1.5 + part.spent * np.mean([each.blocks for each in towers]) / (1 + sum(each.spent for each in towers))

    def extend(self) -> None:
        if self.finished:
            super().extend()
            for part in self._parts():
                part.extend()

    @property
    def work(self) -> Work:
        return Work("likelihood calls", sum(part.calls for part in self._parts()))

    def _scores(self, card: Scorecard) -> Scores:
        estimated = self.coefficients.scores(card.fits, card.family.observations) if self.coefficients else {}
        return card.scores() | {ESTIMATED: estimated}

    def _result(self) -> Result:
        """It has no draws, since no one size is the answer."""
        result = self.result_of(np.zeros((1, 0, 0)), np.zeros((1, 0)), advice="Raise effort.")
        result.assurance = "The errors shown are Monte Carlo errors. Each criterion is an approximation besides."
        doubts = [doubt for card in reversed(self.cards) for doubt in card.doubts()]
        result.doubts = doubts[:MOST_DOUBTS] if self.finished else ["The run has not ended, so the scores are rough."]
        return result


class CriteriaRun(ScoringRun):
    def __init__(self, problem: Any, method: Any, seed: int, threads: int) -> None:
        self.card = Scorecard(method.family_of(problem), method.largest, seed)
        super().__init__(problem, method, seed, threads, [self.card])
        self.planned = self.planned if method.sampling else 10

    def _begin_sampling(self, card: Scorecard) -> None:
        if not (method := self.method).sampling:
            return
        targets = [card.family.tempered(fit.size, fit) for fit in card.fits]
        costs = [target.moves * target.cost if target else 0.0 for target in targets]
        full = method.ladder == "full" or (method.ladder == "auto" and sum(costs) <= DEAREST_SWEEP)
        for fit, cost in zip(card.fits, costs, strict=True):
            card.raise_tower(fit, full, Effort(WARMUP, method.effort * TOWERS_COST * cost / sum(costs), DRAWS, ROWS))
        self.coefficients = Coefficients(card.family, card.fits, self.seed, method.effort * COEFFICIENTS_COST)

    def result(self, most_draws: int | None = None) -> Result:
        result, scores = self._result(), self._scores(self.card)
        result.traces["choices"] = choices = self.card.choices(scores)
        chosen = {name: best for name, (best, *_) in choices.items()}
        result.extras = {"criteria": self._criteria(scores), "chosen": chosen, **self._chances()}
        result.remarks = self._remarks(chosen)
        return result

    def _criteria(self, scores: Scores) -> dict[str, Any]:
        card, family = self.card, self.card.family
        found: dict[str, Any] = {
            "size": family.size_name,
            "sizes": card.sizes,
            "parameters": {size: family.dimension(size) for size in card.sizes},
            "max log-likelihood": {fit.size: fit.log_likelihood for fit in card.fits},
            **{name: by_size for name, by_size in scores.items() if by_size},
            "scales": {name: "log evidence" if scale > 0 else "deviance" for name, scale in SCALES.items()},
            "evidence by": {
                size: card.exact[size].how if size in card.exact else "stepping stone" if each.se else "closed form"
                for size, each in scores["evidence"].items()
            },
            "coefficients are": family.coefficients,
        }
        if card.fits:
            found["coefficients"] = np.where(np.tri(len(card.fits), dtype=bool), card.theory()[0], np.nan)
        if self.coefficients:
            found["estimated coefficients"], found["estimated coefficients se"] = self.coefficients.table()
        return found

    def _chances(self) -> dict[str, Any]:
        """sBIC's approximate posterior over the size and, for a mixture, over how many components are occupied."""
        card = self.card
        if not card.fits:
            return {}
        chances = normalised(card.singular)
        found: dict[str, Any] = {card.family.size_name: dict(zip(card.sizes, chances.tolist(), strict=True))}
        found["chances_from"] = "sBIC: an approximation, with every size that was scored equally likely beforehand"
        occupied = [tower.occupied for tower in card.towers.values() if tower.occupied is not None]
        if len(occupied) == len(card.fits):
            shares = chances @ np.array([np.pad(each, (0, len(occupied[-1]) - len(each))) for each in occupied])
            found["clusters"] = dict(enumerate(shares[1:].tolist(), start=1))
        return found

    def _remarks(self, chosen: dict[str, int]) -> list[str]:
        card, remarks = self.card, []
        if bounded := [str(fit.size) for fit in card.fits if fit.bounded]:
            remarks.append(
                f"With {', '.join(bounded)} {card.family.size_name}, the best fit has a component as narrow as is "
                "allowed, so BIC and sBIC there depend on narrowest."
            )
        if not all(tower.full for tower in card.towers.values()):
            remarks.append(
                "The ladders are short, so there is no evidence, and draws stay near the best fit. See ladder."
            )
        if card.family.fits_by_search and chosen.get(ESTIMATED, 0) > chosen.get("sBIC", 0):
            remarks.append("With estimated coefficients, sBIC tends to take chance clumps of a few rows for groups.")
        at_end = [name for name, size in chosen.items() if size == card.sizes[-1] < card.family.sizes[-1]]
        if self.finished and at_end:
            remarks.append(
                f"The largest size scored is the choice of {', '.join(at_end)}. Raise largest to look beyond it."
            )
        return remarks
