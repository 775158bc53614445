"""Reads and writes tables as people save them."""
