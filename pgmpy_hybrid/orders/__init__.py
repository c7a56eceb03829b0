"""The search over orders of the variables. Stage 6 uses `search`, and stage 9 is `refine`."""
