import os
import pwd
import re
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from daemons import Child, Daemon, wait_for
from scrape import Scrape

NIC = "0000:40:01.0"


def test_every_thread_is_without_privilege(binary):
    with Daemon(binary, "--demo") as daemon:
        threads = {path.parent: path.read_text() for path in Path(f"/proc/{daemon.process.pid}/task").glob("*/status")}
        ours = [status for status in threads.values() if "NoNewPrivs:\t1" in status]
        assert len(ours) == len(threads) >= 3
    for status in ours:
        assert set(re.findall(r"Cap(?:Eff|Prm|Inh|Amb):\t(\w+)", status)) == {"0" * 16}
        [user] = set(re.search(r"Uid:\t(.*)", status)[1].split())
        assert pwd.getpwuid(int(user)).pw_name in (("pciemon", "nobody") if os.geteuid() == 0
                                                   else pwd.getpwuid(os.geteuid()).pw_name)


def test_a_reload_applies_names_mapping_and_thresholds_and_resets_nothing(binary, folder):
    config = folder / "c.yaml"
    config.write_text("")
    with Daemon(binary, "--demo", "--config", config) as daemon:
        before = wait_for(lambda: (scrape := daemon.scrape()).value("pciemon_samples_total") > 10 and scrape)
        config.write_text(f"ports:\n  {NIC}: {{name: uplink, busy: 2MB/s}}\n  20:01.0: {{part: 4}}")
        assert "restart needed" not in daemon.reload()
        after = wait_for(lambda: (scrape := daemon.scrape()).find("pciemon_port_info", name="uplink") and scrape)
        after.assert_no_step_back_from(before)
        assert after.value("pciemon_port_busy_threshold_bytes_per_second", port=NIC) == 2e6
        assert after.value("pciemon_dma_read_bytes_total", port="0000:20:01.0", part="4") \
            > before.value("pciemon_dma_read_bytes_total", port="0000:20:01.0", part="0")

        config.write_text("ports: {nonsense: {}}")
        assert "reload refused, and the old configuration stays" in daemon.reload()
        samples = daemon.scrape().value("pciemon_samples_total")
        wait_for(lambda: daemon.scrape().value("pciemon_samples_total") > samples)
        assert daemon.scrape().find("pciemon_port_info", name="uplink")

        config.write_text("counting: {peer_to_peer: true}")
        assert "restart needed to apply counting.peer_to_peer" in daemon.reload()


def test_it_tells_systemd_that_it_is_ready_alive_and_stopping(binary, folder):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(folder / "notify"))
        manager.settimeout(20)
        (folder / "notify").chmod(0o777)
        with Daemon(binary, "--demo", env=os.environ | {"NOTIFY_SOCKET": str(folder / "notify")}) as daemon:
            assert manager.recv(999) == b"READY=1\nSTATUS=counting 12 ports on Sapphire Rapids"
            assert manager.recv(999) == b"WATCHDOG=1"
            daemon.process.send_signal(signal.SIGTERM)
            wait_for(lambda: manager.recv(999) == b"STOPPING=1")
            assert daemon.process.wait(timeout=20) == 0


def test_socket_activation(binary):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        activate = f'LISTEN_PID=$$ LISTEN_FDS=1 exec "$0" serve --demo --web.systemd-socket 3<&{listener.fileno()}'
        with Child(["bash", "-c", activate, binary], pass_fds=[listener.fileno()]) as child:
            child.wait_for_log(f"listening on http://127.0.0.1:{listener.getsockname()[1]}/")
            with socket.create_connection(listener.getsockname(), timeout=20) as client:
                client.sendall(b"GET /healthz HTTP/1.0\r\n\r\n")
                assert b" 200 OK" in client.recv(999)
    result = subprocess.run([binary, "serve", "--demo", "--web.systemd-socket"], capture_output=True, check=False)
    assert (result.returncode, b"systemd passed no socket" in result.stderr) == (1, True)


def test_the_textfile_is_always_whole_and_needs_no_port(binary, folder):
    path = folder / "pciemon.prom"
    with Child([binary, "serve", "--demo", "--textfile", path]) as child:
        child.wait_for_log("writing the metrics to")
        versions = set()
        while len(versions) < 3:
            text = path.read_text()
            assert re.search(r"\npciemon_perf_enables_total \d+\n\Z", text)
            versions.add(text)
        assert Scrape(text).value("pciemon_dma_read_bytes_total", port=NIC) > 0
        assert "process_" not in text, "node_exporter has its own"
        assert path.stat().st_mode & 0o777 == 0o644
        assert "listening" not in child.log()
    assert not list(folder.iterdir()), "stale figures would be served as new"


@pytest.mark.parametrize("log_format, line", [("journal", r"<4>--demo: all"), ("logfmt", r'level=warning msg="--demo')])
def test_log_formats(binary, log_format, line):
    with Daemon(binary, "--demo", f"--log.format={log_format}") as daemon:
        assert re.search(line, daemon.log())


def test_a_textfile_that_cannot_be_refreshed_is_removed(binary, folder):
    path = folder / "pciemon.prom"
    with Child([binary, "serve", "--demo", "--textfile", path, "--log.level", "INFO"],
               preexec_fn=lambda: signal.signal(signal.SIGXFSZ, signal.SIG_IGN)) as child:
        child.wait_for_log("writing the metrics to")
        owner = path.stat()
        subprocess.run(["prlimit", f"--pid={child.process.pid}", "--fsize=4096"], user=owner.st_uid, group=owner.st_gid,
                       check=True)
        child.wait_for_log("File too large")
        assert not list(folder.iterdir())
