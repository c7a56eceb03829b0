"""Encoded rows, and the counts that add up over them."""
