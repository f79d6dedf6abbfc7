"""What the launcher imports once, before it forks."""

import gc
from importlib import import_module

from reviewflow.quiet import chatter_to

gc.disable()
with chatter_to(None):
    import_module("reviewflow.pipeline.runners")
gc.freeze()
gc.enable()
