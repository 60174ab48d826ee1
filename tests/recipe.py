"""Running the recipe as a user does, on two short meetings."""

import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from conftest import ROOT
from miniatures import SECONDS, TURNS, put, put_audio

from diar.io.rttm import read_rttm

MEETINGS = ("a.1", "réunion")
SMALL = ["--systems", "ahc ehmm", "--sads", "org oracle", "--delay-windows", "none 250 500"]
SMALL += ["--trainers", "em", "--num-speakers", "2", "--nj", "1"]
ENVIRONMENT = {**os.environ, "DIAR_VENV": sys.prefix}


def shell(*command, **options):
    """Run a command after `. ./path.sh`."""
    prelude = ["bash", "-c", '. "$0/path.sh" && exec "$@"', ROOT]
    options = {"env": ENVIRONMENT, "capture_output": True, "text": True, **options}
    return subprocess.run([*prelude, *map(str, command)], check=False, **options)


def succeed(*command, **options):
    result = shell(*command, **options)
    assert result.returncode == 0, result.stderr
    return result


def reference(meetings=MEETINGS, turns=TURNS):
    return "".join(
        f"SPEAKER {meeting} 1 {start} {end - start} <NA> <NA> {who} <NA> <NA>\n"
        for meeting in meetings
        for start, end, who in turns
    )


def wait_until(condition, seconds=120):
    deadline = time.time() + seconds
    while not (value := condition()):
        assert time.time() < deadline, "waited too long"
        time.sleep(0.01)
    return value


@dataclass
class Experiment:
    folder: Path
    root: Path = ROOT

    def __post_init__(self):
        self.corpus, self.out = self.folder / "corpus", self.folder / "out"
        self.data, self.exp = self.out / "data/mdm", self.out / "exp/mdm"

    def put_corpus(self):
        for count, meeting in enumerate(MEETINGS, 2):
            put_audio(self.corpus / meeting / f"mic {number}.wav" for number in range(count))
        put(self.corpus / "ref.rttm", reference())
        put(self.corpus / "all.uem", "".join(f"{key} 1 0 {SECONDS}\n" for key in MEETINGS))
        return self

    def command(self, *options):
        words = [self.root / "run.sh", "--corpus", self.corpus, "--out", self.out, *SMALL, *options]
        return list(map(str, words))

    def run(self, *options, status=0, **details):
        details = {"env": ENVIRONMENT, "capture_output": True, "text": True, **details}
        result = subprocess.run(self.command(*options), check=False, **details)
        assert result.returncode == status, result.stderr
        assert "Traceback" not in (result.stderr or "")
        return result

    def start(self, *options, **details):
        """In a process group of its own, as a terminal would start it."""
        details = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **details}
        command = self.command(*options)
        return subprocess.Popen(command, env=ENVIRONMENT, start_new_session=True, **details)

    def turns(self, system):
        return read_rttm(self.exp / system / "rttm")

    def done(self):
        """When each (output, recording) that is finished was stamped."""
        return {
            (path.parts[-3], path.stem): path.stat().st_mtime_ns
            for path in self.exp.glob("*/stamps/[!.]*.json")
            if json.loads(path.read_bytes()).get("state") == "done"
        }

    def redone_by(self, *options, **details):
        before = self.done()
        self.run(*options, **details)
        return {key for key, when in self.done().items() if before.get(key) != when}

    def results(self):
        """The bytes of everything under exp but logs, stamps and the report, which hold times."""
        return {
            str(path.relative_to(self.exp)): path.read_bytes()
            for path in self.exp.glob("*/**/*")
            if path.is_file() and not {"log", "stamps"} & set(path.relative_to(self.exp).parts)
        }

    def in_checkout(self, root):
        """The same experiment, run from a copy of the code that the test may edit."""
        for name in ("diar", "steps", "local", "bin"):
            shutil.copytree(ROOT / name, root / name)
        for path in [*ROOT.glob("*.sh"), *ROOT.glob("requirements*.txt")]:
            shutil.copy2(path, root)
        return Experiment(self.folder, root)

    def copy_from(self, folder):
        """Keeps the files' times, so that what was fresh stays fresh."""
        shutil.rmtree(self.folder, ignore_errors=True)
        shutil.copytree(folder, self.folder)
        return self
