"""What the pods run. kfp copies each function's source into the spec, so each stands alone.

`folder` and `arguments` are percent-encoded. Results hold users' words, so they travel as files:
Kubeflow would expand anything in a parameter that looks like a placeholder.
"""

from kfp.dsl import Artifact, Input, Metrics, Output


def begin(folder: str, arguments: list, begun: Output[Artifact]) -> int:
    """Reads the data. Gives the run's number, or 0 if there is nothing to train."""
    import json
    import subprocess
    import sys
    from pathlib import Path
    from urllib.parse import unquote

    command = [sys.executable, "-P", "-m", "reviewflow.cli", "begin", "--json"]
    command += map(unquote, arguments)
    done = subprocess.run(command, cwd=unquote(folder), stdout=subprocess.PIPE)
    if done.returncode not in (0, 3):  # `verdict` reports a refusal.
        sys.exit(done.returncode)
    Path(begun.path).write_bytes(done.stdout)
    return json.loads(done.stdout)["run"] or 0


def step(folder: str, arguments: list, run: int) -> None:
    """Runs one TFX component."""
    import subprocess
    import sys
    from urllib.parse import unquote

    if not run:
        print("There is nothing to train.")
        return
    command = [sys.executable, "-P", "-m", "reviewflow.cli", "step", f"--run={int(run)}"]
    if status := subprocess.call([*command, *map(unquote, arguments)], cwd=unquote(folder)):
        sys.exit(status)


def finish(
    folder: str,
    arguments: list,
    begun: Input[Artifact],
    result: Output[Artifact],
    metrics: Output[Metrics],
) -> None:
    """Records the verdict. Kubeflow keeps no outputs of a failed task, so a refusal passes."""
    import json
    import subprocess
    import sys
    from pathlib import Path
    from urllib.parse import unquote

    start = json.loads(Path(begun.path).read_bytes())
    if (found := start["result"]) is None:
        command = [sys.executable, "-P", "-m", "reviewflow.cli", "step", "finish", "--json"]
        command += [f"--run={start['run']}", *map(unquote, arguments)]
        done = subprocess.run(command, cwd=unquote(folder), stdout=subprocess.PIPE)
        if done.returncode not in (0, 3):
            sys.exit(done.returncode)
        found = json.loads(done.stdout)
    Path(result.path).write_text(json.dumps(found, indent=2), encoding="utf-8")
    for name in ("accuracy", "run", "live_version"):
        if found[name] is not None:
            metrics.log_metric(name, found[name])


def verdict(result: Input[Artifact]) -> str:
    """Gives the outcome, or fails with the reasons for a refusal."""
    import json
    import sys
    from pathlib import Path

    found = json.loads(Path(result.path).read_bytes())
    aside = [f"{span['span']}: {span['reason']}" for span in found["set_aside"]]
    told = " ".join([f"{found['outcome'].title()}.", *found["reasons"], *aside])
    if found["outcome"] == "refused":
        sys.exit(told)
    print(told)
    return found["outcome"]
