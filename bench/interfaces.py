"""Our systems, through each way that users call them. Each function yields named costs."""

import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bench.cases import Case
from bench.measure import Cost, measure, pooled_der
from diar.io.rttm import read_rttm
from steps.engine.stamps import ROOT

Costs = Iterator[tuple[str, Cost]]

OTHER_BACK_END = ("--merge-bias", "0.5")
COMMAND = "from diar.cli import main; main()"
CALL_DIARIZE = """
import sys, time, diar
system, threads, *paths = sys.argv[1:]
for path in paths:
    diar.diarize(path, system=system, num_threads=int(threads))
cpu, wall = time.process_time(), time.perf_counter()
diar.diarize(paths[0], system=system, num_threads=int(threads))
print(time.process_time() - cpu, time.perf_counter() - wall)
"""


class Trial(NamedTuple):
    case: Case
    systems: list[str]
    jobs: int
    cold: bool
    work: Path
    """A new folder for outputs and logs."""

    def run(self, name: str, *command: object) -> Cost:
        """A cold command finds none of our code compiled, as after installation."""
        env = {"NUMBA_CACHE_DIR": str(self.work / "numba")} if self.cold else {}
        shutil.rmtree(self.work / "numba", ignore_errors=True)
        return measure(command, self.work / f"{name}.log", None, **env)


def recipe(trial: Trial) -> Costs:
    command = [ROOT / "run.sh", "--corpus", trial.case.folder, "--out", trial.work / "out"]
    options = ["--nj", trial.jobs, "--systems", " ".join(trial.systems)]
    yield "all stages", trial.run("all", *command, *options)
    yield "nothing to do", trial.run("again", *command, *options)
    if "hybrid" in trial.systems:
        changed = ["--hybrid-opts", " ".join(OTHER_BACK_END)]
        yield "another back end", trial.run("back-end", *command, *options, *changed)


def steps(trial: Trial) -> Costs:
    data, mic = trial.work / "data", "mdm" if trial.case.has_delays else "sdm"
    exp, has = trial.work / "exp" / mic, trial.systems.__contains__
    yield "prepare_data", trial.run("data", ROOT / "local/prepare_data.py", trial.case.folder, data)
    sads = ["sad-org sad-cvn sad-noise"] * has("ahc") + ["sad-lia"] * has("ehmm")
    wanted = ["--for", " ".join(trial.systems + sads)]
    windows = "64 250 500" if trial.case.has_delays else "none"
    for step, options, is_needed in (
        ("beamform", wanted, True),
        ("make_cepstra", wanted, has("ahc") or has("ehmm")),
        ("make_delays", [], has("ahc") and trial.case.has_delays),
        ("detect_speech", wanted, has("ahc") or has("ehmm")),
        ("cluster", ["--delay-windows", windows], has("ahc")),
        ("segment", [], has("ehmm")),
        ("resegment", [], has("ehmm")),
        ("run_system", [], has("hybrid")),
    ):
        if is_needed:
            script = ROOT / "steps" / f"{step}.py"
            yield step, trial.run(step, script, "--nj", trial.jobs, *options, data / mic, exp)
    if has("hybrid"):
        again = [ROOT / "steps/run_system.py", "--nj", trial.jobs, *OTHER_BACK_END, data / mic, exp]
        yield "run_system, another back end", trial.run("back-end", *again)
    for step in ("combine", "report"):
        names = sorted(p.parent.name for p in exp.glob("*/rttm") if p.parent.name[:4] != "sad-")
        yield step, trial.run(step, ROOT / "steps" / f"{step}.py", data / mic, exp, *names)


def command(trial: Trial) -> Costs:
    for system in trial.systems:
        rttm = trial.work / f"{system}.rttm"
        options = ["--system", system, "--num-threads", trial.jobs, "-o", rttm]
        cost = trial.run(system, sys.executable, "-c", COMMAND, *options, *trial.case.recordings)
        cost.der = pooled_der(trial.case.reference, read_rttm(rttm))
        yield system, cost


def function(trial: Trial) -> Costs:
    for system in trial.systems:
        whole = trial.run(
            system, sys.executable, "-c", CALL_DIARIZE, system, trial.jobs, *trial.case.recordings
        )
        cpu, wall = map(float, (trial.work / f"{system}.log").read_text().split()[-2:])
        yield system, Cost(whole.cpu - cpu, (whole.wall or 0) - wall, whole.memory)
        yield f"{system}, one more call", Cost(cpu, wall)


def library(trial: Trial) -> Costs:
    if not trial.cold:
        out = trial.work / "costs.json"
        trial.run(
            "all", sys.executable, "-m", "bench.library", trial.case.folder, out, *trial.systems
        )
        yield from ((name, Cost(**cost)) for name, cost in json.loads(out.read_text()).items())


INTERFACES = {each.__name__: each for each in (library, recipe, steps, command, function)}
