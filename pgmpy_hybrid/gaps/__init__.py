"""Learning from a table with missing values."""
