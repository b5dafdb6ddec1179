"""MuJoCo's equations, specialised to a free trunk with four three-hinge legs and sphere feet.

Contacts (soft, pyramidal), joint limits and the Euler step are MuJoCo's own. Everything is solved in the trunk's
frame, with the batch last: (N,) for each robot and (4, N) for each leg.
"""
