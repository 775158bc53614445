"""The networks' settings, chosen on validation rows over all the tables at once."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """See also cpp/networks/learner.hpp and optimizer.hpp."""

    # A number has a quarter of the root of the rows as ramps, or a knot at each of a few values.
    fewest_ramps: int = 6
    most_ramps: int = 48
    few_values: int = 32
    level_ramps: int = 4  # for a count or a mean target
    ramp_gain: float = 3.2
    marks: int = 100
    crosses: int = 6

    # Wider or deeper networks were no better, and every prediction pays for them.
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
    # The mean of five networks overfits later than one, so they run past their best checkpoint.
    # On a small table, that makes them too sure.
    overshoot: int = 1
    fewest_to_overshoot: int = 3000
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
    scale_rate: float = 6.0
    table_decay: float = 0.1
    weight_decay: float = 0.1
    scale_decay: float = 0.05
