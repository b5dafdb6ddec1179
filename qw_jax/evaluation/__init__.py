"""Policies in C MuJoCo: the simulation, its measures, and verdicts. It does not load JAX."""
