"""How much of each move goes into a sweep. It depends on the size of the sample alone, never on the chain's state."""

from typing import NamedTuple

from explorer.families.mixture.counting.coarse import REHEARSED

#: Moves that take one row at a time cost about thirty times more a row than vectorised ones, so they get few rows.
RESEATED, SPLITS, SPLIT_ROWS, SPLIT_SHARE = 50, 10, 100.0, 0.01
FEWEST_BIRTHS, MOST_BIRTHS, ROWS_PER_BIRTH = 2, 24, 40
#: From this many rows on, this share of the tries with labels summed out reshape a cluster.
MANY_ROWS, RESHAPED = 1500, 0.5
#: Rough nanoseconds of one such try apart from its points, and those for each row that a sweep's rehearsals may take.
TRY_COST, REHEARSING_COST = 1000, 20


class Plan(NamedTuple):
    """Rows that are reseated, and tries to split or merge with the mean rows that each may take.

    With the labels summed out there are `births` tries on the rows, or in a `rehearsed` share of the sweeps
    `rehearsals` on the coarse points.
    """

    reseated: int
    splits: int = 0
    split_budget: float = 0.0
    births: int = 0
    reshaped: float = 0.0
    rehearsed: float = 0.0
    rehearsals: int = 0

    @classmethod
    def of(cls, moves: list[str], rows: int, coarse_points: int = 0) -> "Plan":
        births = min(max(rows // ROWS_PER_BIRTH, FEWEST_BIRTHS), MOST_BIRTHS) * ("birth-death" in moves)
        return cls(
            reseated=(min(rows, RESEATED) if births else rows) * ("gibbs" in moves),
            splits=SPLITS * ("split-merge" in moves),
            split_budget=max(SPLIT_SHARE * rows, SPLIT_ROWS),
            births=births,
            reshaped=RESHAPED * (rows >= MANY_ROWS),
            rehearsed=REHEARSED * (coarse_points > 0),
            rehearsals=max(REHEARSING_COST * rows // (TRY_COST + coarse_points), 4 * births),
        )

    def cost(self, rows: int, columns: int, clusters: float) -> float:
        """Roughly the nanoseconds in a sweep."""
        singly = 150 * self.reseated + 20 * self.splits * min(self.split_budget, rows)
        passes = (7 * clusters + 0.4 * self.births) * (rows + 300) if self.births else 0
        return (singly + passes) * (0.8 + columns * (columns + 3) / 20)
