"""The InfraValidator component. It needs no Docker."""

from tfx.types.standard_artifacts import Examples, InfraBlessing, Model

from reviewflow.components.base import Component, Executor, Made, export_of
from reviewflow.components.blessing import record_blessing
from reviewflow.examples.files import read_batches, split_files
from reviewflow.features import GATE, TEXT
from reviewflow.serving.probe import serving_fault
from reviewflow.storage import on_disk

_REQUEST_TEXTS = 32


class InfraValidator(Component):
    """Starts reviewflow's server on the model in a fresh process, and sends it requests."""

    @staticmethod
    def execute(
        executor: Executor, model: Model, examples: Examples, blessing: Made[InfraBlessing]
    ) -> None:
        rows = next(read_batches(split_files(examples.uri, GATE), [TEXT]))
        with on_disk(export_of(model)) as export:
            fault = serving_fault(export, rows[TEXT][:_REQUEST_TEXTS].to_pylist())
        record_blessing(blessing, model, fault is None, prefix="INFRA_")
        blessing.set_string_custom_property("fault", fault or "")
