"""Linear views of features, in which near rows have like targets. Private, and only arrays."""
