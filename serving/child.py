"""The process that `running_server` starts. It reports one line of JSON on standard output."""

import json
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc

from reviewflow.serving import protos, tensors
from reviewflow.serving.errors import ServingError
from reviewflow.serving.session import Session
from reviewflow.workspace import versions_in


def _end_with_parent() -> None:
    # The pipe closes when the parent ends, even by SIGKILL.
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main(base_path: str, name: str) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    version = versions_in(Path(base_path))[-1]
    try:
        session = Session(Path(base_path, str(version)))
    except ServingError as error:
        print(json.dumps({"error": str(error)}), flush=True)
        return

    def predict(raw, context):
        request = protos.PredictRequest.FromString(raw)
        signature = session.signatures[request.model_spec.signature_name or "serving_default"]
        feeds = {signature.inputs[k].name: tensors.from_proto(v) for k, v in request.inputs.items()}
        names = list(signature.outputs)
        response = protos.PredictResponse(model_spec={"name": name, "version": {"value": version}})
        for key, value in zip(names, session.run(feeds, tuple(signature.outputs[n].name for n in names))):
            tensors.fill_proto(response.outputs[key], value)
        return response.SerializeToString()

    def status(raw, context):
        return protos.GetModelStatusResponse(model_version_status=[{"version": version, "state": "AVAILABLE"}]).SerializeToString()

    server = grpc.server(ThreadPoolExecutor(2))
    server.add_registered_method_handlers(protos.PREDICTION_SERVICE, {"Predict": grpc.unary_unary_rpc_method_handler(predict)})
    server.add_registered_method_handlers(protos.MODEL_SERVICE, {"GetModelStatus": grpc.unary_unary_rpc_method_handler(status)})
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    print(json.dumps({"address": f"127.0.0.1:{port}"}), flush=True)
    server.wait_for_termination()


if __name__ == "__main__":
    main(*sys.argv[1:])
