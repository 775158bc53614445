"""A structure-aware fuzzer for `hedgerow.load`.

    scripts/sanitized-python address,undefined -m fuzz.model_file --seconds 600

It changes the states of small models, writes them with a right checksum, loads them and uses what
loads. A state that loads after a new kind of change becomes a seed in its turn. A finding is a
crash, a hang, an error other than ValueError, or an answer that makes no sense. The input that was
being tried is always on disk: name it on the command line to run it again.
"""

import argparse
import faulthandler
import os
import signal
import sys
import tempfile
import time
import warnings
from pathlib import Path

from fuzz.model_file.fuzzer import Fuzzer
from fuzz.model_file.trial import attempt
from tests.storage.samples import SAMPLES

SPIN_SECONDS = 30
DEADLOCK_SECONDS = 300


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("files", nargs="*", type=Path, help="findings to run again")
    parser.add_argument("--seconds", type=float, default=60, help="of CPU time")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=SAMPLES, default=list(SAMPLES))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    os.environ["TQDM_DISABLE"] = "1"
    for file in options.files:
        print(file, attempt(file, file.stem.partition("-")[2]) or "loads and works")
    if options.files:
        return 0

    folder = Path(tempfile.mkdtemp(prefix="hedgerow-fuzz-"))
    print(f"inputs and findings: {folder}", flush=True)
    fuzzer = Fuzzer(folder, options.only, options.seed)
    faulthandler.register(signal.SIGPROF, chain=True)
    stops = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stops.append(True))
    start = time.process_time()
    while not stops and time.process_time() < start + options.seconds:
        signal.setitimer(signal.ITIMER_PROF, SPIN_SECONDS)
        faulthandler.dump_traceback_later(DEADLOCK_SECONDS, exit=True)
        fuzzer.step()
    signal.setitimer(signal.ITIMER_PROF, 0)
    faulthandler.cancel_dump_traceback_later()
    print(
        f"{time.process_time() - start:.0f} s: "
        f"{fuzzer.counts['inputs']:,} inputs, {fuzzer.counts['loaded']:,} loaded and used, "
        f"{len(fuzzer.seen):,} distinct outcomes, {len(fuzzer.findings)} findings"
    )
    return 1 if fuzzer.findings else 0


if __name__ == "__main__":
    sys.exit(main())
