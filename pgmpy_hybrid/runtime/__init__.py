"""Threads, the progress bar and checks of arguments."""
