"""How pictures and the shell show the reasons for one answer."""

from typing import Any

import numpy as np

from hedgerow._types import Array
from hedgerow._wording import figure


def main_cases(why: Any, count: int) -> dict[str, Array]:
    """The weightiest examples behind one answer, by the columns of ``to_frame``.

    Where there are sides, each gets a place, however light, and that against gets at most half.
    """
    if not hasattr(why, "to_frame"):
        top = why.top(count)
        facts = {
            "id": top.ids,
            "label": top.labels,
            "weight": top.weights,
            "distance": top.distances,
        }
        return {name: own[0, : np.count_nonzero(top.weights) or 1] for name, own in facts.items()}
    cases = why.to_frame(count)
    if "side" in cases:
        ranks = cases.groupby("side").cumcount()
        is_crowding = (cases["side"] == "against") & (ranks >= count // 2)
        cases = cases.iloc[np.sort(np.lexsort((-cases["weight"], ranks > 0, is_crowding))[:count])]
    return {name: cases[name].to_numpy()[:count] for name in cases}


def share_of_vote(weight: float) -> str:
    return f"{weight:.0%}" if weight >= 0.095 else f"{weight:.1%}" if weight >= 5e-4 else "<0.1%"


def signed(amount: float, is_share: bool) -> str:
    """A contribution. That to a probability is in percentage points."""
    size = round(abs(100 * amount), 1) if is_share else float(f"{abs(amount):.3g}")
    return ("-" if amount < 0 else "+") * bool(size) + (f"{size:.1f}" if is_share else figure(size))
