"""Proofs by symbolic simulation, for cores that work on a sample over many clocks. See docs/explanations/proofs.md."""
