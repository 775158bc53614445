"""Numbers, dates, durations and vectors as people write them, in frames, dicts and files alike."""
