"""The reproduction of "Learning Quiet Walking for a Small Home Robot" (Watanabe et al., ICRA 2025)."""
