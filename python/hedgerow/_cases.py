"""How pictures and the shell show the reasons for one answer."""

import numpy as np
import pandas as pd

from hedgerow._wording import figure


def both_sides(cases: pd.DataFrame, count: int) -> pd.DataFrame:
    """The weightiest of one row's ``to_frame``, of which the first is for the answer.

    Each side gets a place, however light it is, and the side against gets at most half.
    """
    if "side" not in cases:
        return cases[:count]
    ranks = cases.groupby("side").cumcount()
    is_crowding = (cases["side"] == "against") & (ranks >= count // 2)
    return cases.iloc[np.sort(np.lexsort((-cases["weight"], ranks > 0, is_crowding))[:count])]


def share_of_vote(weight: float) -> str:
    return f"{weight:.0%}" if weight >= 0.095 else f"{weight:.1%}" if weight >= 5e-4 else "<0.1%"


def signed(amount: float, is_share: bool) -> str:
    """A contribution. That to a probability is in percentage points."""
    size = round(abs(100 * amount), 1) if is_share else float(f"{abs(amount):.3g}")
    return ("-" if amount < 0 else "+") * bool(size) + (f"{size:.1f}" if is_share else figure(size))
