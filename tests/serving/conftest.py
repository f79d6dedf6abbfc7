from types import SimpleNamespace

import pytest

from tests.serving import models
from tests.serving.servers import config, publish, serving, written


@pytest.fixture(scope="session")
def exports(tmp_path_factory):
    """Version folders, each alone under its base path. Only read them."""
    root = tmp_path_factory.mktemp("exports")
    made = SimpleNamespace(
        plus_two=root / "plus_two" / "00000123",
        plus_three=root / "plus_three" / "124",
        toolbox=root / "toolbox" / "1",
        counter=root / "counter" / "1",
    )
    models.save_half_plus(made.plus_two)
    models.save_half_plus(made.plus_three, 3.0)
    models.save_toolbox(made.toolbox)
    models.save_word_counter(made.counter)
    return made


@pytest.fixture(scope="session")
def server(exports, tmp_path_factory):
    """Serves `half` (123 and 124), `toolbox` and `reviews`, with small limits. Do not change it."""
    root = tmp_path_factory.mktemp("server")
    publish(exports.plus_two, root / "half", "00000123")
    publish(exports.plus_three, root / "half", 124)
    labels = 'version_labels { key: "stable" value: 123 } version_labels { key: "next" value: 9 }'
    listed = config(
        ("half", root / "half", "model_version_policy { all {} }", labels),
        ("toolbox", exports.toolbox.parent),
        ("reviews", exports.counter.parent),
    )
    monitoring = 'prometheus_config { enable: true path: "/metrics" }'
    with serving(
        f"--model_config_file={written(root / 'models.txt', listed)}",
        f"--monitoring_config_file={written(root / 'monitoring.txt', monitoring)}",
        f"--grpc_socket_path={root / 'socket'}",
        "--grpc_channel_arguments=grpc.max_connection_idle_ms=600000,grpc.lb_policy_name=grpclb",
        "--allow_version_labels_for_unavailable_models",
        "--rest_api_port=-1",
        "--rest_api_enable_cors_support=true",
        "--max_message_bytes=6000000",
        "--max_texts_per_request=1000",
        "--max_text_bytes=100000",
        "--enable_profiler=true",
        "--made_up_flag=1",
    ) as running:
        running.socket = root / "socket"
        yield running
