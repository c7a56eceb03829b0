"""Counting, scores and graphs on integer ids, shared by both learners."""
