"""The "gaits" protocol: tracking, cost of transport, terrain and transitions. docs/evaluation.md describes it."""
