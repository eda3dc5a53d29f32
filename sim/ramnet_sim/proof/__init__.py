"""Proofs about generated cores. docs/how-to/proof.md says what each covers."""
