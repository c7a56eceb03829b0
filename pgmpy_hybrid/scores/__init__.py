"""How well a family describes the data, and tests of independence."""
