"""Written cells to typed columns, and those to features."""
