"""Nodes with signed entries, which are oblivious decision trees, fitted by gradient boosting.

See docs/explanations/learned.md.
"""
