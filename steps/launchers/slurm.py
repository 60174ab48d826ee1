#!/usr/bin/env python3
"""Run jobs as one Slurm job array, and wait for them.

Usage: slurm.py [--mem 4G] [--num-threads N] [--gpu N] [--max-jobs-run N] [JOB=1:N] LOG COMMAND...

Any other `--name value` goes to sbatch, such as `--partition short` or `--time 2:00:00`.
Ctrl-C cancels the array. Nodes must share this folder and the checkout.
"""

import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

from diar.command.options import run
from diar.errors import DiarError
from steps.engine.stamps import ROOT, digest
from steps.launchers.contract import Request, exit_code, parse_request, raise_if_failed

SBATCH_NAMES = {"num-threads": "cpus-per-task", "gpu": "gpus-per-node"}
SHARED_DISK_LAG = 60  # seconds for which NFS may hide a file that a node has written


def slurm(*command: str, script: str = "") -> str:
    result = subprocess.run(command, input=script, capture_output=True, text=True, check=False)
    if result.returncode:
        raise DiarError(f"{command[0]} failed: {result.stderr.strip()}")
    return result.stdout.strip()


def job_script(request: Request) -> str:
    """On its node, each job goes through the local launcher, which writes the log."""
    local = shlex.join([sys.executable, str(ROOT / "steps" / "launchers" / "run.py")])
    number = f"{request.variable}=$SLURM_ARRAY_TASK_ID" if request.variable else ""
    return (
        f"#!/usr/bin/env bash\n. {shlex.quote(str(ROOT / 'path.sh'))}\n"
        "if [ -f ./path.sh ]; then . ./path.sh; fi\n"
        f"exec {local} {number} {shlex.join([request.log, *request.command])}\n"
    )


def submit(request: Request, name: str, messages: Path) -> None:
    array = f"{request.numbers[0]}-{request.numbers[-1]}"
    if limit := request.count("max-jobs-run", 0):
        array += f"%{limit}"
    flags = [
        f"--{SBATCH_NAMES.get(flag, flag)}={value}"
        for flag, value in request.flags.items()
        if flag != "max-jobs-run" and (flag, value) != ("gpu", "0")
    ]
    output = f"--output={str(messages).replace('%', '%%')}.%a"
    options = [*flags, f"--array={array}", f"--job-name={name}", output, "--export=ALL"]
    slurm("sbatch", *options, script=job_script(request))


def wait_for(name: str) -> None:
    pause, refusals = 0.2, 0
    while True:
        try:
            if not slurm("squeue", "--noheader", "--me", f"--name={name}", "--format=%i"):
                return
            refusals = 0
        except DiarError:  # a busy controller drops a question now and then
            if (refusals := refusals + 1) > 5:
                raise
        time.sleep(pause)
        pause = min(pause * 1.2, 10)


def cancel(name: str) -> None:
    slurm("scancel", "--me", f"--name={name}")
    wait_for(name)


def main() -> None:
    request = parse_request(__doc__)
    pattern = Path(request.log).absolute()
    # Named after its logs, so that jobs which outlived a killed launcher can be found and ended.
    name = f"{pattern.name.partition('.')[0]}-{digest(str(pattern))}"
    cancel(name)
    logs = [request.log_of(number) for number in request.numbers]
    messages = logs[0].absolute().parent / "slurm" / name
    messages.parent.mkdir(parents=True, exist_ok=True)
    said = [Path(f"{messages}.{number}") for number in request.numbers]
    for path in logs + said:
        path.unlink(missing_ok=True)
    try:
        submit(request, name, messages)
        wait_for(name)
    except KeyboardInterrupt:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        cancel(name)
        raise
    deadline = time.time() + SHARED_DISK_LAG
    for log, message in zip(logs, said, strict=True):
        words = message.read_text("utf-8", "replace") if message.exists() else ""
        while log.exists() and exit_code(log) is None and not words and time.time() < deadline:
            time.sleep(1)
        if "slurmstepd" in words or exit_code(log) is None:  # cancelled, or past a limit
            with log.open("a", encoding="utf-8") as file:
                file.write(words or "Slurm ended the job before it could finish\n")
    raise_if_failed(request)


if __name__ == "__main__":
    run(main)
