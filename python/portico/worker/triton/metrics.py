"""A model's own metrics. They keep their values for the model to read, and the server does not publish them."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from enum import IntEnum

from .errors import TritonModelException


class MetricKind(IntEnum):
    COUNTER = 0
    GAUGE = 1
    HISTOGRAM = 2


class Metric:
    def __init__(self, kind: MetricKind) -> None:
        self._kind = kind
        self._value = 0.0  # Of a histogram, the sum.
        self._lock = threading.Lock()

    def increment(self, value: float) -> None:
        self._require("increment", MetricKind.COUNTER, MetricKind.GAUGE)
        if self._kind == MetricKind.COUNTER and value < 0:
            raise TritonModelException("a counter cannot go down")
        self._add(value)

    def set(self, value: float) -> None:
        self._require("set", MetricKind.GAUGE)
        self._value = float(value)

    def observe(self, value: float) -> None:
        self._require("observe", MetricKind.HISTOGRAM)
        self._add(value)

    def value(self) -> float:
        self._require("value", MetricKind.COUNTER, MetricKind.GAUGE)
        return self._value

    def _add(self, value: float) -> None:
        with self._lock:
            self._value += value

    def _require(self, method: str, *kinds: MetricKind) -> None:
        if self._kind not in kinds:
            raise TritonModelException(f"a {self._kind.name.lower()} has no {method}()")


class MetricFamily:
    COUNTER, GAUGE, HISTOGRAM = MetricKind

    def __init__(self, name: str, description: str, kind: MetricKind) -> None:
        self._kind = MetricKind(kind)
        self._metrics: dict[frozenset[tuple[str, str]], Metric] = {}

    def Metric(self, labels: Mapping[str, str] | None = None, buckets: Sequence[float] | None = None) -> Metric:
        if (buckets is not None) != (self._kind == MetricKind.HISTOGRAM):
            raise TritonModelException("a histogram needs buckets, and no other metric has them")
        return self._metrics.setdefault(frozenset((labels or {}).items()), Metric(self._kind))
