"""The compiled loops. Numba checks only a kernel's own file for changes, so no kernel calls into another file."""
