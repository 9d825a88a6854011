"""The daemon when it is short of file descriptors."""
import contextlib
import re
import resource
import socket
import subprocess
import sys

import pytest
from daemons import Daemon, wait_for


@pytest.mark.parametrize("hard_limit", [1024, 4096])
def test_idle_connections_cannot_take_the_descriptors_that_it_needs(binary, hard_limit):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with Daemon(binary, "--web.listen-address=127.0.0.2:0",
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (1024, hard_limit))) as daemon, \
            contextlib.ExitStack() as held:
        daemon.wait_for_log("listening on http://127.0.0.2")
        for host, port in re.findall(r"listening on http://(\S+):(\d+)", daemon.log()):
            for _ in range(700):
                held.enter_context(socket.create_connection((host, int(port))))
        assert "reloaded" in daemon.reload()
        scrape = daemon.scrape()
        assert 400 < scrape.value("process_open_fds") < scrape.value("process_max_fds") - 16
        assert "Too many open files" not in daemon.log()


def set_soft_limit(process, limit):
    """Only a process of the daemon's own user may do this."""
    with open(f"/proc/{process.pid}/status") as status:
        user, group = map(int, re.findall(r"^[UG]id:\s+(\d+)", status.read(), re.M))
    code = (f"from resource import *; hard = prlimit({process.pid}, RLIMIT_NOFILE)[1]; "
            f"prlimit({process.pid}, RLIMIT_NOFILE, ({limit}, hard))")
    subprocess.run([sys.executable, "-c", code], user=user, group=group, check=True)


def test_a_survey_that_cannot_read_sysfs_changes_nothing(binary):
    with Daemon(binary) as daemon:
        before = daemon.get("/api/status").read()
        set_soft_limit(daemon.process, 0)
        daemon.wait_for_log("Too many open files; counting goes on")
        set_soft_limit(daemon.process, 1024)
        assert wait_for(lambda: daemon.get("/healthz").status == 200)
        assert "does not describe an x86 CPU" not in daemon.log()
        assert before.count(b'"port":') == daemon.get("/api/status").read().count(b'"port":')
