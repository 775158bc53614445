"""The networks' settings, chosen on validation rows over all the tables at once."""

from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True)
class Settings:
    """See also cpp/networks/learner.hpp and optimizer.hpp."""

    # A number has a quarter of the root of the rows as ramps, or a knot at each of a few values.
    fewest_ramps: int = 6
    most_ramps: int = 48
    few_values: int = 32
    level_ramps: int = 8  # for a count or a mean target
    trend_ramps: int = 4
    ramp_gain: float = 3.2
    marks: int = 400
    crosses: int = 6
    missed_crosses: int = 4

    # More, wider or deeper networks were hardly better, and every prediction pays for them.
    count: int = 4
    width: int = 64
    depth: int = 2

    batch: int = 256
    epochs: int = 16
    fewest_steps: int = 1200
    most_steps: int = 1800
    fewest_epochs: int = 4  # A large table needs more steps than `most_steps`.
    rate: float = 0.014
    warm_up: int = 20
    fall: float = 0.4  # the last share of the steps, over which the rate falls to 0
    deciding: int = 3000  # rows; no more networks are trained than it takes to hold them out
    settled: float = 2.0  # Before so many epochs, a setback is noise.
    patience: int = 2  # checkpoints
    # Then all rows are learned afresh, for so many times the steps. Past a size, that adds little.
    refit: float = 1.2
    most_to_refit: int = 200_000

    dropout: float = 0.05
    blanking: float = 0.4
    window: float = 0.3
    first_decay: float = 0.9
    second_decay: float = 0.95
    epsilon: float = 1e-8
    table_rate: float = 0.3  # Ramps and marks are many, and overfit first.
    scale_rate: float = 10.0
    table_decay: float = 0.1
    weight_decay: float = 0.1
    scale_decay: float = 0.05
    table_lasso: float = 0.02
    line_lasso: float = 0.04
    # Logits are pulled toward the prior. Else a few rows are soon fitted with huge ones, which are
    # very wrong for an odd row. By so many rows the pull has faded, since it blurs clean classes.
    output_decay: float = 0.005
    few_rows: int = 5000
    noise_share: float = 0.0  # See cpp/networks/noise.hpp.
    noise_power: float = 0.8
    # A table that is overfitted within so many steps is tried again, with caution. If that was
    # within the warm-up or little more, the first try does not count, and the second is slower.
    early: int = 400
    too_early: int = 40
    slow_rate: float = 0.004
    strong_lasso: float = 0.1
    strong_dropout: float = 0.2
    strong_output_decay: float = 0.003

    def for_numbers(self) -> Self:
        """Noise in the units, and any pull to zero, keep a smooth target from being met."""
        plain = replace(self, dropout=0.0, table_lasso=0.0, line_lasso=0.0, scale_rate=6.0)
        plain = replace(plain, output_decay=0.0, strong_dropout=0.0, strong_output_decay=0.0)
        return replace(plain, noise_share=0.15, early=200)

    def for_logits(self, rows: int) -> Self:
        return replace(self, output_decay=self.output_decay * max(1 - rows / self.few_rows, 0) ** 3)

    def cautious(self, steps: int) -> Self:
        """For a table that was overfitted after so many steps."""
        return replace(
            self,
            rate=self.slow_rate if steps < self.too_early else self.rate,
            dropout=self.strong_dropout,
            output_decay=max(self.output_decay, self.strong_output_decay),
            table_lasso=self.strong_lasso,
            line_lasso=self.strong_lasso,
        )
