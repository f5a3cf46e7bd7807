"""What a client can see of a fleet, and do to its batches. internal/node/monitor is Go's twin."""

from .cancel import cancel_batch
from .listing import BatchInfo, list_batches
from .view import QueueView
from .workers import find_workers

__all__ = ["BatchInfo", "QueueView", "cancel_batch", "find_workers", "list_batches"]
