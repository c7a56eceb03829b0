"""The fitted model: its tables, its answers and its files."""
