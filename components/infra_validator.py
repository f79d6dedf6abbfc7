"""The InfraValidator component. It needs no Docker."""

from contextlib import nullcontext

from tfx.types.standard_artifacts import Examples, InfraBlessing, Model

from reviewflow.components.base import Component, Executor, Made, export_of
from reviewflow.components.blessing import record_blessing
from reviewflow.examples.files import read_batches, split_files
from reviewflow.features import TEXT, TRAIN
from reviewflow.serving.probe import probe
from reviewflow.storage import on_disk

_TIMED_TEXTS = 100


class InfraValidator(Component):
    """Starts reviewflow's server on the model in a fresh process, and sends it requests.

    It also withholds its blessing from a model over `most_cost` times as dear as the live one.
    """

    @staticmethod
    def execute(
        executor: Executor,
        model: Model,
        examples: Examples,
        live_model: Model | None,
        most_cost: float,
        blessing: Made[InfraBlessing],
    ) -> None:
        rows = next(read_batches(split_files(examples.uri, TRAIN), [TEXT]))
        with (
            on_disk(export_of(model)) as export,
            on_disk(export_of(live_model)) if live_model else nullcontext() as live,
        ):
            found = probe(export, rows[TEXT][:_TIMED_TEXTS].to_pylist(), live, most_cost)
        demands = found.demands
        record_blessing(blessing, model, bool(demands and not demands.too_dear), prefix="INFRA_")
        blessing.set_string_custom_property("fault", found.fault or "")
        blessing.set_string_custom_property("demands", demands.model_dump_json() if demands else "")
