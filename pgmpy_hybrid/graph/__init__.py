"""Graphs on integer ids, and what they may hold."""
