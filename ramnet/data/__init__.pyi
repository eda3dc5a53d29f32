from .dataset import Dataset as Dataset
from .dataset import Scan as Scan
from .samples import read_samples as read_samples
from .samples import sample_chunks as sample_chunks
from .text import TextOptions as TextOptions
from .training import read_training as read_training
from .training import scan_training as scan_training
