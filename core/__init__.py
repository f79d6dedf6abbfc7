"""A file of labelled texts in; a gated, versioned TensorFlow Serving model out.

The public names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

_HOMES = {
    "AsyncClient": "serving.client",
    "Client": "serving.client",
    "DataError": "errors",
    "InputError": "errors",
    "JobPolicy": "pipeline.schedule.policy",
    "ReviewflowError": "errors",
    "RunCommand": "pipeline.run_command",
    "Settings": "pipeline.settings",
    "SettingsError": "errors",
    "WorkspaceBusyError": "errors",
    "accept": "pipeline.operations",
    "airflow_dag": "pipeline.orchestrators.airflow",
    "begin_run": "pipeline.orchestrators.steps",
    "check": "corpus.check",
    "decode": "pipeline.tokens",
    "demo": "pipeline.demo",
    "encode": "pipeline.tokens",
    "evaluate": "pipeline.evaluate",
    "finish_run": "pipeline.orchestrators.steps",
    "kubeflow_spec": "pipeline.orchestrators.kubeflow",
    "init": "pipeline.starter",
    "load_settings": "pipeline.settings",
    "predict": "pipeline.predict",
    "predict_file": "pipeline.predict",
    "promote": "pipeline.operations",
    "purge": "pipeline.purge",
    "report": "pipeline.report.finding",
    "rollback": "pipeline.operations",
    "run": "pipeline.run",
    "run_step": "pipeline.orchestrators.steps",
    "schedule": "pipeline.schedule.scheduler",
    "serve": "pipeline.serve",
    "setup": "pipeline.install",
    "status": "pipeline.status",
    "tune": "pipeline.tune",
    "worker": "pipeline.worker",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
