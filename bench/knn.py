"""The kNN peer's error, from neighbor lists that were searched once."""

import numpy as np


def vote_errors(distances, labels, truth):
    """The errors in percent for k = 1, 5, 10 and 15, each with equal and with 1/d weights.

    `distances` and `labels` are those of each query's 15 nearest rows.
    """
    row, errors = np.arange(len(truth))[:, None], []
    for k in (1, 5, 10, 15):
        for weights in (np.ones(labels.shape), 1 / np.maximum(distances, 1e-9)):
            votes = np.zeros((len(truth), labels.max() + 1))
            np.add.at(votes, (row, labels[:, :k]), weights[:, :k])
            errors.append(100 * np.mean(votes.argmax(axis=1) != truth))
    return errors
