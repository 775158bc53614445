"""Typed columns as plain scaled features, for the published methods, which trust their distances.

Unlike a TableEncoder's, these features keep rare and new categories apart with no refit, and
give a stored example's cells back.
"""
