"""Batches that outlive their client. The Go package producer stores and reads them alike."""

from .collect import Collection, collect_batch, collect_folder
from .description import Detachable
from .store import store_batch

__all__ = ["Collection", "Detachable", "collect_batch", "collect_folder", "store_batch"]
