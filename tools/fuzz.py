"""Runs each fuzzer for a span of CPU time, and fails if any finds a fault.

An input that shows a fault is left in BUILD/found. Once it is fixed, move it to tests/fuzz/found.
"""

import argparse
import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SOURCES = Path(__file__).resolve().parent.parent / "tests/fuzz"
# A fuzzer on a busy machine may wait long for its turn, and libFuzzer's clock runs meanwhile.
OPTIONS = ["-timeout=300", "-malloc_limit_mb=256", "-max_len=8192", "-print_final_stats=1"]
OPTIONS += ["-report_slow_units=300"]
# The entropic schedule's bookkeeping takes three quarters of the time on a program of this size.
OPTIONS += ["-entropic=0"]


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def fuzz(build: Path, target: str, seconds: float) -> bool:
    program, found, log = (
        build / f"fuzz_{target}",
        build / "found" / target,
        build / f"{target}.log",
    )
    program.unlink(missing_ok=True)
    program.hardlink_to(build / "tests/fuzz/fuzzer")
    found.mkdir(parents=True, exist_ok=True)
    command = [program, *OPTIONS, f"-artifact_prefix={found}/", build / "corpus" / target]
    command += SOURCES.glob(f"found/{target}")
    with log.open("w") as output, subprocess.Popen(command, stderr=output) as process:
        used = 0.0
        while process.poll() is None:
            if (used := cpu_seconds(process.pid)) >= seconds:
                process.send_signal(signal.SIGUSR1)
            time.sleep(1)
    runs = re.findall(r"number_of_executed_units: (\d+)", log.read_text(errors="replace"))
    outcome = "no fault" if process.returncode == 0 else f"a fault; see {log}"
    print(f"{target}: {int(runs[-1]) if runs else 0:,} runs in {used:.0f} s, {outcome}", flush=True)
    return process.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("targets", nargs="*")
    parser.add_argument("--seconds", type=float, default=600)
    options = parser.parse_args()
    targets = options.targets or sorted(os.listdir(options.build / "corpus"))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        clean = list(pool.map(lambda name: fuzz(options.build, name, options.seconds), targets))
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
