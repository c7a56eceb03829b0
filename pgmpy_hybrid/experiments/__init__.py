"""Learning from rows in which an experiment set some variables."""
