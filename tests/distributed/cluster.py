"""The cluster of the tests and benchmarks: real worker processes, on loopback only."""

from contextlib import contextmanager

from distributed import Client, LocalCluster


@contextmanager
def local_client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            protocol="tcp://",
            dashboard_address=None,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client
