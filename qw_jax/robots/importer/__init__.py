"""From a quadruped's URDF, xacro or MJCF as people have it, to one MJCF in the plain form of those in mjcf/.

Each step takes the list `changes`, and adds a sentence to it for whatever it changes.
"""
