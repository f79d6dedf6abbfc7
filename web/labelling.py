"""The tabs that go through `suggest` and `audit`. Each answer is a correction, saved at once."""

import threading
from collections.abc import Sequence
from functools import partial

from pydantic import NonNegativeInt

from reviewflow.api.correct import correct, corrections, undo_correction
from reviewflow.errors import InputError, ReviewflowError
from reviewflow.web.background import Job
from reviewflow.web.queues import Queue, QueueName, new_queue
from reviewflow.web.rendering import render
from reviewflow.web.site import Site

_RECENT = 6


class Labelling:
    def __init__(self, site: Site, name: QueueName) -> None:
        self.name, self._site = name, site
        self._lock = threading.RLock()
        self._job: Job[Queue] | None = None
        self._had_texts = False

    def show(self, *, notes: Sequence[str] = ()) -> str:
        with self._lock:
            if self._had_texts and not self._site.holds_texts:
                self.close()
            if not self._job:
                self._had_texts = self._site.holds_texts
                self._job = Job(partial(new_queue, self._site, self.name))
            standing = corrections(**self._site.where)
            recent = standing[::-1][:_RECENT]
            facts = {"site": self._site, "tab": self.name, "recent": recent, "notes": notes}
            try:
                queue = self._job.result()
            except ReviewflowError as error:
                self.close()
                return render("queue.html", queue=None, failure=str(error), **facts)
            if queue:
                queue.keep_only({batch.batch for batch in standing})
            return render("queue.html", queue=queue, failure=None, job=self._job, **facts)

    def answer(self, turn: str, chosen: list[NonNegativeInt], new: Sequence[str] = ()) -> str:
        """`chosen` are places among the queue's classes, and `new` are names for further ones."""
        with self._lock:
            queue = self._queue_at(turn)
            if any(number >= len(queue.classes) for number in chosen):
                raise InputError("There is no such label.")
            names = [*(queue.classes[number] for number in chosen), *new]
            tagged = queue.sheet.kind == "multiple"
            if not (tagged or (len(names) == 1 and names[0].strip())):
                raise InputError("Choose one label.")
            assert queue.row
            row = {"text": queue.row.text, "corrected_label": names if tagged else names[0]}
            made = correct([row], new_labels=names, **self._site.where)
            queue.learn([change.after for change in made.changes])
            queue.advance(made.batch)
            return self.show(notes=made.notes)

    def skip(self, turn: str) -> str:
        with self._lock:
            self._queue_at(turn).advance(None)
            return self.show()

    def undo(self, batch: int | None = None) -> str:
        """That correction, or else this list's last answer or skip."""
        with self._lock:
            if batch is None:
                queue = self._job.result() if self._job else None
                if not (queue and queue.done):
                    raise InputError("Nothing in this list is left to undo.")
                if (batch := queue.done[-1].batch) is None:
                    queue.put_back(queue.done[-1])
            if batch is not None:
                undo_correction(batch, **self._site.where)
            return self.show()

    def renew(self) -> str:
        with self._lock:
            self.close()
            return self.show()

    def close(self) -> None:
        if self._job:
            self._job.cancel()
        self._job = None

    def _queue_at(self, turn: str) -> Queue:
        queue = self._job.result() if self._job else None
        if not queue or not queue.row or queue.turn != turn:
            raise InputError("The list has moved on, perhaps in another window. Nothing was saved.")
        return queue
