"""The nine stages of the hybrid search, on integer ids. `driver` runs them in turn."""
