"""Prometheus metrics. Several workers share theirs through files, in prometheus-client's multiprocess mode."""

import os
from functools import cache, partial
from tempfile import TemporaryDirectory

import prometheus_client
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, values
from prometheus_client.multiprocess import MultiProcessCollector

FOLDER = "PROMETHEUS_MULTIPROC_DIR"
SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
ITEMS = tuple(2**power for power in range(11))


def shared_metrics() -> TemporaryDirectory[str]:
    """A new folder for the workers' files. A container has /dev/shm even if all its files are read-only."""
    parent = os.environ.get(FOLDER) or ("/dev/shm" if os.access("/dev/shm", os.W_OK) else None)
    folder = TemporaryDirectory(prefix="lexsem-", dir=parent)
    os.environ[FOLDER] = folder.name
    values.ValueClass = values.get_value_class()  # type: ignore[no-untyped-call]  # it was chosen on import
    return folder


class Metrics:
    """A metric with labels is a function of their values. It is cached, since `labels()` costs more than counting."""

    def __init__(self, *, shared: bool = False) -> None:
        prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        if shared:
            MultiProcessCollector(self.registry)  # type: ignore[no-untyped-call]
        own = None if shared else self.registry
        counter = partial(Counter, namespace="lexsem", registry=own)
        histogram = partial(Histogram, namespace="lexsem", registry=own, buckets=SECONDS)
        gauge = partial(Gauge, namespace="lexsem", registry=own, multiprocess_mode="livesum")

        self.requests = cache(counter("requests", "Requests answered.", ["path", "status"]).labels)
        self.errors = cache(counter("errors", "Requests refused or failed.", ["code"]).labels)
        self.items = cache(counter("items", "Items answered by the models.", ["task"]).labels)
        self.cache_hits = cache(counter("cache_hits", "Items answered from the cache.", ["task"]).labels)
        self.item_errors = cache(counter("item_errors", "Items answered with an error.", ["task", "code"]).labels)
        self.request_seconds = cache(histogram("request_seconds", "From headers to answer.", ["path"]).labels)
        self.inference_seconds = cache(histogram("inference_seconds", "The time for a batch.", ["task"]).labels)
        self.batch_items = cache(histogram("batch_items", "Items in a batch.", ["task"], buckets=ITEMS).labels)
        self.queue_seconds = histogram("queue_seconds", "A request's wait for its first batch.")
        self.queued_requests = gauge("queued_requests", "Requests waiting or in progress.")
        self.queued_items = gauge("queued_items", "Their items and candidates.")
        gauge("workers", "Worker processes.").set(1)
