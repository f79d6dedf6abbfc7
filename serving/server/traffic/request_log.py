"""One model's request log. The event loop only queues records; a thread writes them."""

import logging
import os
import random
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from reviewflow import tfrecord
from reviewflow.serving import protos
from reviewflow.serving.server.inference.servable import Servable
from reviewflow.serving.traffic.log_files import FILE_SECONDS, Bounds, LogFiles, write_private

_log = logging.getLogger(__name__)
_WRITE_SECONDS = 0.5
_PRUNE_SECONDS = 60
_QUEUE_BYTES = 32 << 20
_FILES_IN_BOUND = 16
"""The oldest file goes whole, so each is a small part of either bound."""
_LAST_WRITE_SECONDS = 5

Queued = tuple[float, bytes]


class RequestLog:
    """Each count has one writer, the loop or the thread, so none needs a lock."""

    def __init__(
        self, files: LogFiles, rate: float, bounds: Bounds, announce: Callable[[], None]
    ) -> None:
        """`announce` tells the model's workspace where the files are."""
        self.rate = rate
        self.written = 0
        self._files, self._bounds, self._announce = files, bounds, announce
        self._span_seconds = min(FILE_SECONDS, bounds.max_days * 86_400 / _FILES_IN_BOUND)
        self._queue: deque[Queued] = deque()
        self._bytes_in = self._bytes_out = 0
        self._refused = self._failed = self._dropped_noted = self._dropped_before = 0
        self._path: Path | None = None
        self._opened = self._pruned = 0.0
        self._size = 0
        self._complaint = ""
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._work, name="request-log", daemon=True)
        self._thread.start()

    @property
    def dropped(self) -> int:
        return self._refused + self._failed

    def wants(self) -> bool:
        return self.rate >= 1 or random.random() < self.rate

    def add(self, model: Servable, signature: str, exchange: bytes) -> None:
        """Never waits. When the writer is too far behind, the record is dropped."""
        waiting = self._bytes_in - self._bytes_out
        if waiting and waiting + len(exchange) > _QUEUE_BYTES:
            self._refused += 1
            return
        now, tags = time.time(), model.settings.saved_model_tags
        record = _metadata(model.name, model.version, signature, tags, self.rate, int(now))
        record += exchange
        self._bytes_in += len(record)
        self._queue.append((now, record))

    def close(self) -> None:
        """Writes what is queued, unless the disk hangs."""
        self._closing.set()
        self._thread.join(_LAST_WRITE_SECONDS)

    def _work(self) -> None:
        closing = False
        while not closing:
            closing = self._closing.is_set()
            queued = [self._queue.popleft() for _ in range(len(self._queue))]
            accounted, size = self.written, sum(len(record) for _, record in queued)
            try:
                erased_at = self._ready()
                queued = [one for one in queued if one[0] > erased_at]
                self._write(queued)
                self._complaint = "" if queued else self._complaint
            except OSError as error:
                self._complain(error)
            self._failed += len(queued) - (self.written - accounted)
            self._bytes_out += size
            with suppress(OSError):
                self._note_dropped()
            self._closing.wait(_WRITE_SECONDS)

    def _ready(self) -> float:
        """Gives the time before which requests have been purged."""
        if not self._pruned or self._files.erased_at() is None:
            self._files.prepare(self._bounds)
            self._announce()
        if time.time() - self._pruned > min(_PRUNE_SECONDS, self._span_seconds):
            self._prune()
        return self._files.erased_at() or 0

    def _write(self, queued: list[Queued]) -> None:
        most, part, size = self._bounds.max_bytes // _FILES_IN_BOUND, list[bytes](), 0
        for moment, record in queued:
            framed = tfrecord.framed(record)
            if len(framed) > self._bounds.max_bytes:
                continue
            full = self._size + size + len(framed) > most
            hour_over = moment // FILE_SECONDS != self._opened // FILE_SECONDS
            if full or hour_over or moment - self._opened > self._span_seconds:
                self._append(part)
                part, size = [], 0
                self._begin_file(moment, max(most, len(framed)))
            part.append(framed)
            size += len(framed)
        self._append(part)

    def _begin_file(self, moment: float, room_bytes: int) -> None:
        self._path, self._opened, self._size = self._files.new_path(moment), moment, 0
        self._dropped_before = self._dropped_noted
        self._prune(room_bytes)

    def _append(self, records: list[bytes]) -> None:
        """The file is opened each time, since a purge or another server may have removed it."""
        if not records or not self._path:
            return
        content = memoryview(b"".join(records))
        descriptor = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        try:
            before, sent = os.fstat(descriptor).st_size, 0
            try:
                while sent < len(content):
                    sent += os.write(descriptor, content[sent:])
            except OSError:
                os.ftruncate(descriptor, before)  # half a record would hide all later ones
                raise
        finally:
            os.close(descriptor)
        self._size = before + sent
        self.written += len(records)

    def _prune(self, room_bytes: int = 0) -> None:
        self._pruned = time.time()
        self._files.prune(room_bytes)

    def _note_dropped(self) -> None:
        """For `status` and `monitor`. On a full disk it is tried until there is room."""
        if (dropped := self.dropped) != self._dropped_noted:
            if time.time() - self._opened > self._span_seconds:
                self._begin_file(time.time(), 0)
            assert self._path
            count = str(dropped - self._dropped_before).encode()
            write_private(self._path.with_suffix(".dropped"), count)
            self._dropped_noted = dropped

    def _complain(self, error: OSError) -> None:
        if error.strerror != self._complaint:
            message = "Requests are answered but not logged, since %s can't be written: %s."
            _log.warning(message, self._files.stem.parent, error.strerror)
        self._complaint = error.strerror or ""


@lru_cache(maxsize=64)
def _metadata(
    name: str, version: int, signature: str, tags: str, rate: float, second: int
) -> bytes:
    metadata = {
        "model_spec": {"name": name, "version": {"value": version}, "signature_name": signature},
        "sampling_config": {"sampling_rate": rate},
        "saved_model_tags": tags.split(","),
        "timestamp_secs": second,
    }
    return bytes(protos.PredictionLog(log_metadata=metadata).SerializeToString())
