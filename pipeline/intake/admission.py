"""Decides which spans a run trains on, and reads those that were not read before."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from reviewflow import progress
from reviewflow.corpus.summary import ReadSummary
from reviewflow.digests import code_version, digest_of
from reviewflow.errors import DataError
from reviewflow.pipeline.intake.discovery import find_spans, is_unchanged, outright_span
from reviewflow.pipeline.intake.settling import has_settled
from reviewflow.quiet import chatter_to
from reviewflow.settings.fingerprints import settings_digest
from reviewflow.settings.schema import Settings
from reviewflow.store.corrections import Corrections
from reviewflow.store.history import History
from reviewflow.store.records import Run, Span
from reviewflow.store.versions import Version, spans_of
from reviewflow.tasks.tags import USUAL_SEPARATORS
from reviewflow.workspace import SPAN_SUMMARY_FILE

if TYPE_CHECKING:
    from reviewflow.pipeline.intake.screening import Screen

Part = Literal["train", "test", "unsup"]
_PREFIXES = {"test": "--eval ", "unsup": "--unlabelled "}


class _StillChanging(DataError):
    pass


class Intake:
    """With nothing new, this only lists files: nothing is read, and nothing heavy is imported."""

    def __init__(
        self, history: History, settings: Settings, last: Run | None, live: Version | None
    ) -> None:
        self._workspace, self._settings, self._live = history.workspace, settings, live
        self._last = last
        self._before = last.spans if last else []
        self._live_spans = spans_of(live)
        self._accepted = {accepted.digest for accepted in history.acceptances(settings.name)}
        self._corrections = Corrections(self._workspace, settings.name)
        self._batches = self._corrections.batches()
        labels = settings.labels.model_copy(update={"positive": None})
        self._reading = digest_of(
            settings_digest(settings.data, labels, settings.split), settings.gate.slices
        )

    def spans(self, paths: Sequence[Path]) -> list[Span]:
        """Each span with its state, oldest first.

        Where an edited span is waiting or set aside, its last good content is listed too. Last
        come the rows that `correct` has changed or added.
        """
        room = self._settings.spans.window or float("inf")
        decided: list[Span] = []
        for span in reversed(find_spans(paths, self._before, self._workspace.root)):
            span.reading, span.accepted = self._reading, span.digest in self._accepted
            if span.folder and room <= 0:
                decided.append(span.model_copy(update={"state": "outside_window"}))
                continue
            decided.append(self._admit(span) if span.folder else self._read(span, "train"))
            if decided[-1].state != "used" and (earlier := self._last_good(span)):
                decided.append(earlier)
            room -= decided[-1].state == "used"
        if not any(span.state == "waiting" or span.summary for span in decided):
            raise DataError(decided[0].reason)
        decided.reverse()
        return [*decided, *self._corrected([span for span in decided if span.state == "used"])]

    def _corrected(self, used: list[Span]) -> list[Span]:
        if not (used and self._batches):
            return []
        from reviewflow.monitoring.labelling.standing import Standing
        from reviewflow.pipeline.intake.corrected import corrections_span

        standing = Standing.of(self._corrections, self._batches, used, self._settings.labels)
        span = corrections_span(self._workspace, standing, used, self._settings)
        return [span] if span else []

    def extra(self, paths: Sequence[Path], part: Part) -> Span | None:
        """The rows of --eval or --unlabelled."""
        if not paths:
            return None
        known = filter(None, [self._last.eval_span, self._last.unlabelled] if self._last else [])
        return self._read(outright_span(paths, list(known), _PREFIXES[part]), part)

    def _admit(self, span: Span) -> Span:
        earlier = next(
            (
                seen
                for seen in (*self._live_spans, *self._before)
                if (seen.digest, seen.reading) == (span.digest, span.reading)
                and seen.state in ("used", "set_aside")
            ),
            None,
        )
        if earlier and earlier.state == "set_aside" and earlier.summary and not span.accepted:
            return _set_aside(span, earlier.reason).model_copy(update={"summary": earlier.summary})
        paths = [*map(Path, span.files)]
        try:
            if not earlier and not has_settled(paths, self._settings.spans.settle_seconds):
                raise _StillChanging
            span = self._read(span, "train")
        except _StillChanging:
            return span.model_copy(update={"state": "waiting", "stamp": ""})
        except DataError as error:
            if not self._live:
                raise
            return _set_aside(span, error.without_texts)
        span.mistakes = bool(earlier and earlier.mistakes)
        if earlier or span.accepted or not self._live or not span.summary:
            return span
        progress.report("Read", f"checking {span.name}")
        corrected = {key for batch in self._batches for key in batch.labels}
        with chatter_to(None):
            found = self._screen.examine(self._folder(span), span.summary.rows.kept, corrected)
        # An edit does not make a file of mistakes an ordinary one.
        picked = {seen.name for seen in self._live_spans if seen.mistakes}
        span.mistakes = found.mistakes or (found.familiar and span.name in picked)
        return _set_aside(span, found.objection) if found.objection else span

    @cached_property
    def _screen(self) -> "Screen":
        from reviewflow.pipeline.intake.screening import Screen

        assert self._live
        return Screen(self._live, self._settings.gate.max_empty_share)

    def _last_good(self, span: Span) -> Span | None:
        for earlier in self._before:
            same = (earlier.name, earlier.reading) == (span.name, span.reading)
            if same and earlier.state == "used" and self._folder(earlier).is_dir():
                return earlier.model_copy(update={"summary": self._summary(earlier)})
        return None

    def _folder(self, span: Span) -> Path:
        return self._workspace.spans / str(span.staged)

    def _summary(self, span: Span) -> ReadSummary:
        stored = self._folder(span) / SPAN_SUMMARY_FILE
        return ReadSummary.model_validate_json(stored.read_bytes())

    def _read(self, span: Span, part: Part) -> Span:
        names = [Path(path).name for path in span.files]
        for columns in self._live_columns(part):
            how = part, self._reading, columns, self._whole_tags, code_version()
            span.staged = digest_of(span.digest, names, *how)[:32]
            span.other_columns, folder = bool(columns), self._folder(span)
            try:
                if not folder.is_dir():
                    self._stage(span, part, folder, columns)
                break
            except DataError:
                # The file may lack them. The live model is then given what the candidate reads.
                if not columns:
                    raise
        span.summary = self._summary(span)
        if not span.summary.rows.kept:
            raise DataError(f"{span.name} has no rows.")
        return span

    @property
    def _whole_tags(self) -> list[str]:
        """The live model's tags that could be taken for several."""
        tagged = self._live and self._live.run and self._live.run.kind == "multiple"
        classes = self._live.classes if self._live and tagged else []
        return [name for name in classes if not set(name).isdisjoint(USUAL_SEPARATORS)]

    def _live_columns(self, part: Part) -> list[list[str]]:
        """What to try to read beside the text: the live model's columns if others, or nothing."""
        live = self._live.run if self._live and part != "unsup" else None
        if not live or self._settings.data.text in (live.settings.data.text, live.text_columns):
            return [[]]
        return [live.text_columns, []]

    def _stage(self, span: Span, part: Part, folder: Path, live_columns: list[str]) -> None:
        from reviewflow.pipeline.intake.reading import staged_as

        progress.report("Read", span.name)
        with staged_as(
            folder, list(span.files), part, self._settings, live_columns, self._whole_tags
        ):
            if not is_unchanged(span):
                raise _StillChanging(f"{span.name} changed while it was being read. Run again.")


def _set_aside(span: Span, reason: str) -> Span:
    return span.model_copy(update={"state": "set_aside", "reason": reason, "staged": None})
