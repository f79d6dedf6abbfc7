"""Training on several devices, and what can be known of a GPU without one."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow.python.framework.kernels import get_registered_kernels_for_op

from reviewflow.errors import SettingsError
from reviewflow.models.training.lstm import FusedLSTM
from reviewflow.models.training.replicas import Replicas
from reviewflow.serving.classifier import Classifier
from tests.evidence.data import one_liners, unseen_one_liners
from tests.trainer.stages import settings_of, small, train, transform
from tests.trainer.test_export import CORE_OPS

DEVICES = ["CPU:0", "CPU:1"]


def nodes_of(graph):
    return [*graph.node, *(n for function in graph.library.function for n in function.node_def)]


def train_on_two_devices(folder):
    texts, labels = unseen_one_liners()
    # Dropout differs by replica, so only the network without it takes the very same steps.
    for name, settings, gap in [
        ("lstm", small("lstm"), 2e-3),
        ("default", settings_of("default"), 0.05),
    ]:
        transformed = transform(folder / name, settings, one_liners())
        mirrored = settings.model_copy(
            update={"distribute": settings.distribute.model_copy(update={"devices": DEVICES})}
        )
        alone = train(folder / name / "alone", settings, transformed)
        together = train(folder / name / "together", mirrored, transformed)
        assert together.history["notes"]["replicas"] == 2
        with Classifier(alone.export) as first, Classifier(together.export) as second:
            answers = [model.predict(texts) for model in (first, second)]
        assert np.abs(answers[0].probabilities - answers[1].probabilities).mean() < gap
        assert np.mean(np.array(answers[1].labels) == labels) > 0.6

        saved = SavedModel.FromString((together.export / "saved_model.pb").read_bytes())
        nodes = nodes_of(saved.meta_graphs[0].graph_def)
        # Checkpoints are always written and read on a CPU.
        assert {node.device for node in nodes} <= {"", "/device:CPU:0", "/device:CPU:*"}
        assert name == "default" or {node.op for node in nodes} <= CORE_OPS


@pytest.mark.slow
def test_two_devices_give_an_export_that_needs_neither(tmp_path):
    # In a process of its own, since TensorFlow's devices are fixed when it starts.
    script = f"""
import tensorflow as tf
(cpu,) = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
from tests.cluster.test_devices import Path, train_on_two_devices
train_on_two_devices(Path({str(tmp_path)!r}))
"""
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2], check=True)


def test_an_absent_device_is_named():
    with pytest.raises(SettingsError, match="names GPU:7, but TensorFlow finds only CPU:0"):
        Replicas.on_devices(["CPU:0", "GPU:7"])


@pytest.mark.skipif(not tf.test.is_built_with_cuda(), reason="this TensorFlow has no GPU kernels")
def test_beside_a_gpu_the_lstm_uses_only_ops_that_have_kernels_for_it(monkeypatch):
    layer = FusedLSTM(4)
    layer.build((None, None, 2))

    def gradients(inputs):
        with tf.GradientTape() as tape:
            states = layer(inputs, same_shapes=True)
        return tape.gradient(states, layer.trainable_variables)

    def traced():
        function = tf.function(gradients, autograph=False)
        return function.get_concrete_function(tf.TensorSpec([5, 2, 2])).graph.as_graph_def()

    assert "_XlaMustCompile" in str(traced())
    monkeypatch.setattr(tf.config, "list_logical_devices", lambda kind: ["a GPU"])
    graph = traced()
    assert "_XlaMustCompile" not in str(graph)
    ops = {node.op for node in nodes_of(graph)} - {"Placeholder"}
    assert {"BlockLSTM", "BlockLSTMGrad"} <= ops
    for op in ops:
        devices = {kernel.device_type for kernel in get_registered_kernels_for_op(op).kernel}
        # A DEFAULT kernel serves every device.
        assert "DEFAULT" in devices or {"CPU", "GPU"} <= devices, op
