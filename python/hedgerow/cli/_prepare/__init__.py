"""Turns columns of text into the numbers that a model learns, and back."""
