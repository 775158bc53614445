"""Boundary Forests, and the single tree that they are made of."""
