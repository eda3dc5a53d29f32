"""Reading users' data files, and writing tables. The formats are in docs/data.md."""

from ramnet.data.dataset import Dataset, Scan
from ramnet.data.samples import read_samples, sample_chunks
from ramnet.data.training import read_training, scan_training

__all__ = ["Dataset", "Scan", "read_samples", "read_training", "sample_chunks", "scan_training"]
