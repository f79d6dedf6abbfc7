"""A real Apache Flink cluster, for a private network, with Beam's job server and Python workers."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import portpicker
import psutil
import requests

TASK_MANAGERS = 2
_HOST = "127.0.0.1"
_WORKER = Path(sys.executable).with_name("reviewflow-beam-worker")
_START_SECONDS = 180
_OPENED = ("java.lang", "java.util", "java.nio", "java.util.concurrent.atomic", "sun.nio.ch")
_JAVA = [
    "java",
    *("-Xmx1g", "-XX:+UseSerialGC"),
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in _OPENED),
]


@dataclass(frozen=True)
class Flink:
    beam_options: list[str]
    rest: str

    def get(self, path):
        return requests.get(f"http://{self.rest}/{path}", timeout=30).json()

    def jobs(self):
        """Oldest first."""
        return sorted(self.get("jobs/overview")["jobs"], key=lambda job: job["start-time"])

    def task_managers_of(self, job):
        """Those that ran some part of it."""
        path = f"jobs/{job['jid']}"
        return {
            subtask["taskmanager-id"]
            for vertex in self.get(path)["vertices"]
            for subtask in self.get(f"{path}/vertices/{vertex['id']}")["subtasks"]
        }


@contextmanager
def running_flink(folder, classpath):
    """A job manager, two task managers and the job server, each a process, logging to `folder`.

    Beam's job server listens on every interface whatever `--job-host` says, and has no password.
    """
    assert [name for name, link in psutil.net_if_stats().items() if link.isup] == ["lo"]
    rest, rpc, jobs = (portpicker.pick_unused_port() for _ in range(3))
    (folder / "config.yaml").write_text(
        "".join(f"{key}: {value}\n" for key, value in _config(folder, rest, rpc).items())
    )
    configured = ["--configDir", str(folder)]
    programs = {
        "job-manager": [
            "org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint",
            *configured,
        ],
        **{
            f"task-manager-{number}": [
                "org.apache.flink.runtime.taskexecutor.TaskManagerRunner",
                *configured,
            ]
            for number in range(TASK_MANAGERS)
        },
        "job-server": [
            "org.apache.beam.runners.flink.FlinkJobServerDriver",
            *(f"--flink-master={_HOST}:{rest}", f"--flink-conf-dir={folder}"),
            *(f"--job-host={_HOST}", f"--job-port={jobs}", f"--artifacts-dir={folder}/staged"),
            *("--artifact-port=0", "--expansion-port=-1"),
        ],
    }
    with ExitStack() as stack:
        processes = {}
        for name, arguments in programs.items():
            log = stack.enter_context((folder / f"{name}.log").open("w"))
            command = [*_JAVA, "-cp", classpath, *arguments]
            processes[name] = stack.enter_context(
                subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
            )
            # The group holds a task manager's Python workers too.
            stack.callback(_end_group, processes[name])
        flink = Flink(
            beam_options=[
                "--runner=PortableRunner",
                f"--job_endpoint={_HOST}:{jobs}",
                "--environment_type=PROCESS",
                f"--environment_options=process_command={_WORKER}",
                f"--parallelism={TASK_MANAGERS}",
            ],
            rest=f"{_HOST}:{rest}",
        )
        _wait_until_ready(flink, jobs, processes, folder)
        yield flink


def _end_group(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


def _config(folder, rest, rpc):
    return {
        **{f"{part}.bind-host": _HOST for part in ("jobmanager", "taskmanager")},
        **dict.fromkeys(("rest.address", "rest.bind-address"), _HOST),
        **dict.fromkeys(("jobmanager.rpc.address", "taskmanager.host"), _HOST),
        "rest.port": rest,
        "jobmanager.rpc.port": rpc,
        "io.tmp.dirs": folder,
        "web.tmpdir": folder,
        "heartbeat.timeout": "5 min",
        # Each of a job's many outputs would take 512 buffers.
        "taskmanager.network.sort-shuffle.min-buffers": 32,
        # Flink's start scripts would work these out.
        "taskmanager.cpu.cores": 1,
        "taskmanager.memory.task.heap.size": "768m",
        "taskmanager.memory.task.off-heap.size": "256m",
        "taskmanager.memory.managed.size": "512m",
        "taskmanager.memory.network.min": "128m",
        "taskmanager.memory.network.max": "128m",
        "taskmanager.memory.framework.heap.size": "128m",
        "taskmanager.memory.framework.off-heap.size": "128m",
        "taskmanager.memory.jvm-metaspace.size": "256m",
        "taskmanager.memory.jvm-overhead.min": "256m",
        "taskmanager.memory.jvm-overhead.max": "256m",
    }


def fetch_flink(folder):
    """The classpath of Flink and of the job server that matches our Beam, fetched by Maven."""
    listed = folder / "classpath"
    command = [
        *("mvn", "--batch-mode", "--quiet", "--file", Path(__file__).with_name("pom.xml")),
        f"-Dbeam.version={version('apache-beam')}",
        *("dependency:build-classpath", f"-Dmdep.outputFile={listed}"),
    ]
    subprocess.run(command, check=True)
    return listed.read_text()


def _wait_until_ready(flink, job_port, processes, folder):
    deadline = time.monotonic() + _START_SECONDS
    while time.monotonic() < deadline:
        for name, process in processes.items():
            assert process.poll() is None, (folder / f"{name}.log").read_text()[-3000:]
        with suppress(OSError), socket.create_connection((_HOST, job_port)):
            if flink.get("overview").get("taskmanagers") == TASK_MANAGERS:
                return
        time.sleep(0.5)
    raise TimeoutError(f"Flink did not start. Its logs are in {folder}.")
