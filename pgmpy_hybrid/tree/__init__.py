"""Edge weights and spanning trees, on integer ids."""
