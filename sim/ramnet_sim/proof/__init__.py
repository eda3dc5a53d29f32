"""Proofs about generated cores. docs/how-to/proof.md says what they cover, and docs/explanations/proofs.md how."""
