"""The models for real data: a table encoder, learned views, and counting trees in each."""
