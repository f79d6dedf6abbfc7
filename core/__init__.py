"""A file of labelled texts in; a gated, versioned TensorFlow Serving model out.

The public names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import Any

__version__ = "0.3.0"

_HOMES = {
    "AsyncClient": "serving.client",
    "Client": "serving.client",
    "DataError": "errors",
    "InputError": "errors",
    "JobPolicy": "pipeline.schedule.policy",
    "MonitorCommand": "pipeline.schedule.watching",
    "Predictions": "serving.predictions",
    "ReviewflowError": "errors",
    "RunCommand": "pipeline.runs.command",
    "Settings": "settings.schema",
    "SettingsError": "errors",
    "TextClassifier": "api.estimator",
    "WorkspaceBusyError": "errors",
    "accept": "api.operations",
    "airflow_dag": "pipeline.orchestrators.airflow",
    "audit": "api.audit",
    "begin_run": "pipeline.orchestrators.steps",
    "canary": "api.canary",
    "check": "api.check",
    "correct": "api.correct",
    "corrections": "api.correct",
    "decode": "api.tokens",
    "demo": "api.demo",
    "encode": "api.tokens",
    "evaluate": "api.evaluate",
    "export": "api.export",
    "finish_run": "pipeline.orchestrators.steps",
    "kubeflow_pipeline": "pipeline.orchestrators.kubeflow.pipeline",
    "init": "api.init",
    "load_settings": "settings.schema",
    "monitor": "api.monitor",
    "predict": "api.predict",
    "predict_file": "api.predict",
    "promote": "api.operations",
    "purge": "api.purge",
    "report": "api.report",
    "rollback": "api.operations",
    "run": "api.run",
    "run_step": "pipeline.orchestrators.steps",
    "schedule": "pipeline.schedule.scheduler",
    "serve": "api.serve",
    "setup": "install",
    "status": "api.status",
    "suggest": "api.suggest",
    "tune": "api.tune",
    "ui": "web.app",
    "undo_correction": "api.correct",
    "worker": "api.worker",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
