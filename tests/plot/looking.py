"""Reading a picture back."""

import io
from itertools import combinations
from xml.etree import ElementTree

import matplotlib as mpl
from matplotlib.offsetbox import AnnotationBbox


def texts(ax):
    """What is written, in the order of writing, and last the line under the title."""
    written = sorted(ax.texts, key=lambda text: text.get_gid() == "detail")
    return [text.get_text() for text in written if text.get_text() or text.get_gid() == "detail"]


def title(ax):
    return ax.get_title(loc="left")


def tagged(ax, gid):
    return [artist for artist in ax.get_children() if artist.get_gid() == gid]


def cards(ax):
    """The frames of the cards, by the names of their examples."""
    return {p.get_gid()[5:]: p for p in ax.patches if (p.get_gid() or "").startswith("card ")}


def thumbnails(ax):
    return [box.offsetbox.get_data() for box in ax.artists if isinstance(box, AnnotationBbox)]


def folded(ax):
    """How many nodes the "+n" marks stand for."""
    return sum(int(mark.get_text().replace(",", "")) for mark in tagged(ax, "folded"))


def rendered(ax):
    """The strings that reach the page, where math would arrive in pieces."""
    file = io.BytesIO()
    with mpl.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(file, format="svg")
    page = ElementTree.fromstring(file.getvalue())
    return [text.text or "" for text in page.iter("{http://www.w3.org/2000/svg}text")]


def assert_legible(ax):
    """No card or text covers another or leaves the figure, and nothing is set in tiny type."""
    ax.figure.draw_without_rendering()
    written = [text for text in ax.texts if text.get_text()]
    assert all(text.get_size() >= 7 for text in written)
    page = ax.figure.bbox.padded(1)
    assert max(ax.figure.get_size_inches()) <= 20
    for group in (written, list(cards(ax).values())):
        boxes = [(artist.get_window_extent().padded(-0.5), artist) for artist in group]
        for box, artist in boxes:
            assert page.contains(*box.min), artist
            assert page.contains(*box.max), artist
        for (first, one), (second, other) in combinations(boxes, 2):
            assert not first.overlaps(second), (one, other)
