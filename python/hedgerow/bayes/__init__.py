"""Traits on a given tree: Tree-Based Bayes, Tree Nearest Neighbor and Brownian motion."""
