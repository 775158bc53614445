"""A text's terms and its row of TF-IDF, which cpp/text/ngrams.cpp must agree with."""

import math
import re
import zlib
from collections import Counter
from itertools import pairwise

import numpy as np

UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0981-\u0dff"
words_of = re.compile(rf"(?:[^\W{UNSPACED}]|[{MARKS}])+|\S").findall


def terms_of(text):
    """Its words and their pairs, and its letter n-grams."""
    words, chunks = words_of(text), [f" {chunk} " for chunk in text.split()]
    grams = [x[i : i + n] for x in chunks for n in (3, 4, 5) for i in range(len(x) - n + 1)]
    return [*words, *map(" ".join, pairwise(words))], grams


def commonest(texts, kind, least, most):
    counts = Counter(term for text in texts for term in set(terms_of(text)[kind]))
    ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    return [(term, count) for term, count in ranked if count >= least][:most]


def row(text, words, grams, idf, spare):
    parts, shares = [], []
    each = zip((words, grams), terms_of(text), np.split(idf, [len(words)]), strict=True)
    for known, found, weights in each:
        half = (
            np.array([1 + math.log(found.count(x)) if x in found else 0 for x in known]) * weights
        )
        parts.append(half / (math.sqrt(2) * np.linalg.norm(half) or 1))
    for known, found in (words, words_of(text)), (grams, terms_of(text)[1]):
        shares.append(np.mean([term in known for term in found]) if found else 1)
    sums = np.zeros(spare)
    for word in set(words_of(text)) - set(words):
        bits = zlib.crc32(word.encode(errors="surrogatepass"))
        for part in (bits & 1023, bits >> 10 & 1023, bits >> 20):
            sums[(part >> 1) % spare] += 1 if part & 1 else -1
    return np.hstack([*parts, sums * max(1 - 2 * max(shares), 0) / max(np.linalg.norm(sums), 1)])
