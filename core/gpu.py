"""What a process must settle about GPUs before TensorFlow first uses one."""

import os


def share_gpu_memory() -> None:
    """TensorFlow would take all of it, and leave none for a server or another worker."""
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
