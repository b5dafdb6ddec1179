"""From a quadruped's MJCF as people have it, to one self-contained MJCF in the plain form of those in mjcf/.

Each step takes the list `changes`, and adds a sentence to it for whatever it changes.
"""
