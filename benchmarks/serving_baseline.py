"""The plain server that serving is measured against: 8 threads calling a Keras export.

python -m benchmarks.serving_baseline EXPORT TEXTS.json

It makes the export, with a vocabulary from the texts, then prints its address and serves.
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grpc
import keras
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc


def export_keras_lstm(export: Path, texts: list[str]) -> None:
    """The `lstm` preset in stock Keras layers. It is not trained: speed does not depend on that."""
    vectorize = keras.layers.TextVectorization(5000, output_sequence_length=300)
    vectorize.adapt(texts)
    vectorize.build((None,))
    network = keras.Sequential(
        [
            keras.Input([300], dtype="int64"),
            keras.layers.Embedding(5000, 32, mask_zero=True),
            keras.layers.LSTM(32, use_cudnn=False),
            keras.layers.Dense(32, activation="relu"),
            keras.layers.Dense(1, activation="sigmoid"),
        ]
    )
    archive = keras.export.ExportArchive()
    archive.track(vectorize)
    archive.track(network)
    archive.add_endpoint(
        "serving_default",
        lambda text: {"score": network(vectorize(text), training=False)},
        [tf.TensorSpec([None], tf.string, name="text")],
    )
    archive.write_out(str(export), verbose=False)


class PlainServicer(prediction_service_pb2_grpc.PredictionServiceServicer):
    def __init__(self, export: Path) -> None:
        self._model = tf.saved_model.load(str(export))

    def Predict(self, request: Any, context: Any) -> Any:
        texts = tf.constant(list(request.inputs["text"].string_val))
        response = predict_pb2.PredictResponse()
        for name, value in self._model.signatures["serving_default"](text=texts).items():
            response.outputs[name].CopyFrom(tf.make_tensor_proto(value))
        return response


def main(export: Path, texts_file: Path) -> None:
    export_keras_lstm(export, json.loads(texts_file.read_text(encoding="utf-8")))
    server = grpc.server(ThreadPoolExecutor(8))
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(
        PlainServicer(export), server
    )
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    print(json.dumps({"grpc": f"127.0.0.1:{port}"}), flush=True)
    server.wait_for_termination()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
