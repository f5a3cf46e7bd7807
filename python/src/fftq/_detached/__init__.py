"""Batches that outlive their client. The Go package producer stores and reads them alike."""

from .collect import Collection, collect_batch, collect_folder
from .description import Detachable
from .folder import Folder
from .store import store_batch, store_folder

__all__ = [
    "Collection",
    "Detachable",
    "Folder",
    "collect_batch",
    "collect_folder",
    "store_batch",
    "store_folder",
]
