"""Terrains, one file a kind. All share the interface in `geometry.py`."""
