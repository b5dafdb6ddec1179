"""The terms that recipes of both papers use."""
