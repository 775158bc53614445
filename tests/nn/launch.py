"""Two real processes for torch.distributed, on the loopback interface."""

import os
import subprocess
import sys


def run_ranks(arguments, timeout):
    """Runs ``python *arguments RANK`` for ranks 0 and 1, which must both succeed."""
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    environment = {**os.environ, "GLOO_SOCKET_IFNAME": loopback, "OMP_NUM_THREADS": "1"}
    ranks = [subprocess.Popen([sys.executable, *arguments, r], env=environment) for r in "01"]
    try:
        assert [rank.wait(timeout) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()
