"""The "field" protocol: what a policy meets in a house. docs/field-test.md describes it."""
