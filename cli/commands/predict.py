from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reviewflow.cli import options
from reviewflow.cli.output import say, show, show_json
from reviewflow.errors import InputError
from reviewflow.features import DEFAULT_MODEL_NAME
from reviewflow.terminal import printable
from reviewflow.workspace import DEFAULT_WORKSPACE

if TYPE_CHECKING:
    from reviewflow.serving.client import Client
    from reviewflow.serving.predictions import Predictions

_SHOWN_CHARACTERS = 70


def command(
    texts: Annotated[
        list[str] | None, typer.Argument(metavar="TEXT...", help="The texts to label.")
    ] = None,
    source: Annotated[
        str | None, typer.Option("--input", metavar="FILE", help="A table of texts to label.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", metavar="FILE", help="Where to write it, with the labels added."),
    ] = None,
    server: Annotated[
        str | None,
        typer.Option("--server", metavar="HOST:PORT", help="Ask this server, over gRPC."),
    ] = None,
    tls_ca: Annotated[
        Path | None,
        typer.Option(
            "--tls-ca",
            metavar="FILE",
            exists=True,
            dir_okay=False,
            help="Use TLS, and trust these certificates.",
        ),
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show the words that weighed most.")
    ] = False,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Give every class's probability.")
    ] = False,
    version: Annotated[
        int | None,
        typer.Option(
            "--version", metavar="N", min=0, max=2**63 - 1, help="By default the live one."
        ),
    ] = None,
    run: options.RunModel = None,
    text: options.Text = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    model: options.Model = None,
    workspace: options.WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: options.AsJson = False,
) -> None:
    """Label texts, or every row of a file."""
    if bool(texts) == bool(source):
        raise InputError("Give either texts to label, or --input FILE --output FILE.")
    if bool(source) != bool(output):
        raise InputError("--input and --output go together. Give both.")
    if tls_ca and not server:
        raise InputError("--tls-ca needs --server.")
    from reviewflow.api.predict import predict, predict_file

    data = None
    # Settings take longer to import than a server takes to answer, so only if there are any.
    if source or config or assignments or Path("reviewflow.toml").is_file():
        settings = options.settings_from(config, assignments, text=text)
        data = settings.data
        model = model or (settings.name if "name" in settings.model_fields_set else None)
    client = _client(server, model, version, tls_ca) if server else None
    if not (source and output):
        result = predict(
            texts or [],
            workspace=workspace,
            model=model,
            version=version,
            run=run,
            server=client,
            explain=explain,
        )
        if as_json:
            show_json({"predictions": result.predictions, "version": result.version})
        else:
            _show_predictions(texts or [], result, probabilities)
        return
    from reviewflow.cli.display import showing_progress

    with showing_progress():
        scored = predict_file(
            source,
            output,
            workspace=workspace,
            model=model,
            version=version,
            run=run,
            server=client,
            explain=explain,
            probabilities=probabilities,
            data=data,
        )
    if scored.version is None and server:
        say("More than one of the server's versions scored these rows.")
    if as_json:
        show_json(scored)
    else:
        counts = "".join(
            f"\n{rows:>10,}  {printable(name)}" for name, rows in scored.labels.items()
        )
        unsure = f"\nThe model is not sure of {scored.unsure:,} of them." * bool(scored.unsure)
        show(f"Wrote {scored.rows:,} rows to {scored.output}{counts}{unsure}")


def _client(server: str, model: str | None, version: int | None, tls_ca: Path | None) -> "Client":
    import grpc

    from reviewflow.serving.client import Client

    if server.startswith(("http://", "https://")):
        raise InputError("--server takes the gRPC address as HOST:PORT, such as localhost:8500.")
    credentials = grpc.ssl_channel_credentials(tls_ca.read_bytes()) if tls_ca else None
    return Client(server, model or DEFAULT_MODEL_NAME, version=version, credentials=credentials)


def _show_predictions(texts: list[str], result: "Predictions", probabilities: bool) -> None:
    from reviewflow.serving.predictions import described

    answers = [
        one.label if one.labels is None else ", ".join(one.labels) or "(no tag)" for one in result
    ]
    width = max(map(len, answers))
    for text, answer, prediction in zip(texts, answers, result.predictions, strict=True):
        shown = text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}…"
        remarks = [] if prediction.expected is None else [f"expected {prediction.expected:.2f}"]
        remarks += ["not sure"] * (not prediction.confident)
        remarks += [f"version {prediction.version}"] * bool(result.versions)
        aside = f"  ({'; '.join(remarks)})" * bool(remarks)
        lines = [f"{answer:{width}}  {prediction.score:.3f}  {shown}{aside}"]
        if probabilities:
            lines.append(
                "    " + "  ".join(f"{n} {p:.3f}" for n, p in prediction.probabilities.items())
            )
        if prediction.explanation:
            lines.append(f"    {described(prediction.explanation)}")
        for line in lines:
            show(printable(line))
