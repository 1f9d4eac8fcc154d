"""A PostgreSQL server that lives in a temporary folder, and listens on a socket there and nowhere else."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

_PORT = 5432  # only a part of the socket's name
_MOST_SECONDS = 60


def programs():
    """The folder of the server's programs, or None. Debian keeps them off the PATH."""
    found = [shutil.which("pg_ctl"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), reverse=True)]
    return next((Path(each).resolve().parent for each in found if each), None)


@contextmanager
def server():
    """Yields the arguments of `psycopg.connect`."""
    user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory(prefix="pg") as folder:  # pytest's own are too long for a socket, and private
        if user:
            shutil.chown(folder, user)
        options = {"cwd": folder, "user": user, "stdout": subprocess.DEVNULL}
        settings = ["--username=tester", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"]
        subprocess.run([programs() / "initdb", "data", *settings], check=True, timeout=_MOST_SECONDS, **options)
        # As a child of this process, it also ends if the tests are interrupted.
        command = [programs() / "postgres", "-D", "data", "-h", "", "-k", folder, "-p", str(_PORT), "-F"]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL, **options) as process:
            try:
                ready, deadline = (
                    [programs() / "pg_isready", "-h", folder, "-p", str(_PORT)],
                    time.monotonic() + _MOST_SECONDS,
                )
                while subprocess.run(ready, check=False, **options).returncode:
                    assert process.poll() is None and time.monotonic() < deadline, "PostgreSQL did not start"
                    time.sleep(0.05)
                yield {"host": folder, "port": _PORT, "user": "tester", "dbname": "postgres"}
            finally:
                process.send_signal(signal.SIGINT)
