"""A network whose structure, cut points and tables are chosen to predict one of its variables."""
