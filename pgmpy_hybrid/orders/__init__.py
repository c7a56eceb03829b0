"""Stage 9: the search over orders of the variables."""
