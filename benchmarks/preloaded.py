"""What the launcher imports once, before it forks."""

import gc
from importlib import import_module

from reviewflow.quiet import chatter_to

gc.disable()
with chatter_to(None):
    for module in ("pipeline.runners", "components.trainer.classic.learner", "pipeline.run"):
        import_module(f"reviewflow.{module}")
gc.freeze()
gc.enable()
