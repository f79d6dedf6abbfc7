"""`reviewflow check`."""

from typing import TYPE_CHECKING

from reviewflow.cli import options
from reviewflow.cli.output import say, show, show_json, show_table
from reviewflow.terminal import printable
from reviewflow.workspace import DEFAULT_WORKSPACE

if TYPE_CHECKING:
    from reviewflow.corpus.findings import CheckResult
    from reviewflow.corpus.summary import RowCounts, Skip

_MOST_CLASSES = 50
_HEADINGS = {"single": "Class", "multiple": "Tag", "ordered": "Step of the scale"}


def command(
    data: options.Data,
    text: options.Text = None,
    label: options.Label = None,
    eval_data: options.Eval = None,
    preset: options.Preset = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    workspace: options.WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: options.AsJson = False,
) -> None:
    """Show what would be read from the data, and what is wrong with it."""
    from reviewflow.api.check import check

    settings = options.settings_from(config, assignments, preset=preset, text=text, label=label)
    result = check(data, settings=settings, eval_data=eval_data or (), workspace=workspace)
    for note in result.notes:
        say(f"Note: {note}")
    if as_json:
        show_json(result)
    else:
        _show_facts(result)
        _show_classes(result)
        show("\n" + ("\n".join(f"Problem: {p}" for p in result.problems) or "No problems found."))


def _row_facts(title: str, rows: "RowCounts", skips: "list[Skip]") -> list[tuple[str, str]]:
    return [
        (title, f"{rows.read:,} read, {rows.kept:,} kept, {rows.skipped:,} skipped"),
        *(("  skipped", f"{s.count:,}: {s.reason} (see {s.file}, row {s.row})") for s in skips),
    ]


def _tag_facts(rows: dict[int, int] | None) -> list[tuple[str, str]]:
    counts = ", ".join(f"{tags} in {count:,}" for tags, count in (rows or {}).items())
    return [("Tags a text", f"{counts} rows")] if rows else []


def _show_facts(result: "CheckResult") -> None:
    lengths, copies, conflicts = result.lengths, result.duplicates, result.conflicts
    facts = [
        *_row_facts("Rows", result.rows, result.skips),
        ("Text column", result.text_column),
        ("Label column", result.label_column or "none"),
        *_tag_facts(result.rows_by_tag_count),
        (
            "Characters",
            f"{lengths.min:,} to {lengths.max:,}, median {lengths.median:,}, "
            f"95% within {lengths.p95:,}",
        ),
        ("Empty texts", f"{result.empty_texts:,}"),
        ("Scripts", ", ".join(f"{name} {count:,}" for name, count in result.scripts.items())),
        (
            "Repeated texts",
            f"{copies.identical:,} identical, {copies.rows:,} ignoring case and spacing, "
            f"{copies.near:,} near copies",
        ),
        ("Conflicts", f"{conflicts.texts:,} with more than one label, in {conflicts.rows:,} rows"),
    ]
    if result.eval:
        facts += _row_facts("Eval rows", result.eval.rows, result.eval.skips)
        facts.append(("Eval overlap", f"{result.eval.overlap:,} with a text seen in training"))
    for title, fact in facts:
        show(f"{title:<16}{printable(fact)}")


def _show_classes(result: "CheckResult") -> None:
    if not result.labels:
        return
    classes = list(result.labels.items())
    if result.kind != "ordered":
        classes.sort(key=lambda item: -item[1])
    show("")
    show_table(
        [_HEADINGS[result.kind or "single"], "Rows", "Share"],
        [[name, f"{n:,}", f"{n / result.rows.kept:.1%}"] for name, n in classes[:_MOST_CLASSES]],
    )
    if more := classes[_MOST_CLASSES:]:
        show(f"and {len(more):,} smaller ones, which --json lists")
