"""The reproduction of the multi-gait paper (Wang et al., FITEE 26(9), 2025)."""
