"""Keeps tests, and the commands that they start, away from the Hugging Face hub and its cache.

With neither, `model.pretrained = "auto"` trains the model without an encoder.
"""

import os
from pathlib import Path

_NO_CACHE = str(Path(__file__).with_name("no-such-cache"))


def keep_off_the_hub():
    """Before huggingface_hub is imported, which reads these once."""
    os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_CACHE=_NO_CACHE)


def use_hub(monkeypatch, *, cache=None, endpoint=None, online=False):
    """Without `cache`, the user's own."""
    from huggingface_hub import constants

    cache = str(cache or Path(constants.HF_HOME, "hub"))
    monkeypatch.setenv("HF_HUB_CACHE", cache)
    monkeypatch.setenv("HF_HUB_OFFLINE", str(int(not online)))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", cache)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", not online)
    if endpoint:
        template = endpoint + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
