"""Hosts that give the daemon less than it would like."""
import json

import pytest
from guest import Guest

SCRIPT = r"""
xeon traffic 0000:11:00.0 dma_read 1000000000; xeon traffic 0000:a1:00.0 dma_read 2000000000
try() { name=$1; launch=$2; shift 2; serve "$@"; sleep 3; mark $name; stop; mv /out/log /out/$name.log; }
doctor() { name=$1; shift; "$@" $pciemon doctor > /out/$name.doctor || echo "status $?" >> /out/$name.doctor; }

doctor healthy env
$pciemon stat --json --output /out/stat -- sh -c 'for device in 81 91 92; do
  xeon traffic 0000:$device:00.0 dma_write 1500000000; xeon traffic 0000:$device:00.0 dma_read 700000000; done
  sleep 8; for device in 81 91 92; do
  xeon traffic 0000:$device:00.0 dma_write 0; xeon traffic 0000:$device:00.0 dma_read 0; done'
xeon truth > /out/stat.truth

echo 'ports: {"0000:90:05.0": {socket: 0, stack: 5, part: 1}}' > /out/wrong.yaml
$pciemon identify --config /out/wrong.yaml --device 93:00.0 -- \
  sh -c 'xeon traffic 0000:93:00.0 dma_write 900000000; sleep 2; xeon traffic 0000:93:00.0 dma_write 0' > /out/fix.yaml
xeon traffic 0000:93:00.0 dma_write 900000000
try wrong '' --config /out/wrong.yaml
try fixed '' --config /out/fix.yaml
xeon traffic 0000:93:00.0 dma_write 0

try few_descriptors 'prlimit --nofile=256:4096'
try too_few_descriptors 'prlimit --nofile=256:256 setpriv --bounding-set=-sys_resource'

mount -t cgroup2 none /sys/fs/cgroup; echo +cpuset > /sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/pod; echo 0 > /sys/fs/cgroup/pod/cpuset.cpus
printf 'echo $$ > /sys/fs/cgroup/pod/cgroup.procs; exec "$@"' > /out/in-pod
try cpuset 'sh /out/in-pod'

cp $pciemon /usr/local/bin/pciemon; pciemon=/usr/local/bin/pciemon
user='setpriv --reuid=65534 --regid=65534 --clear-groups'
try no_privilege "$user"
doctor no_privilege $user
try perfmon_refused "$user --inh-caps=+perfmon --ambient-caps=+perfmon"
echo 2 > /proc/sys/kernel/perf_event_paranoid
try perfmon "$user --inh-caps=+perfmon --ambient-caps=+perfmon"

rmmod intel_uncore
try no_driver ''
doctor no_driver env
"""


@pytest.fixture(scope="module")
def guest(binary, tmp_path_factory):
    return Guest(binary, tmp_path_factory.mktemp("out"), "spr-xcc", SCRIPT)


@pytest.mark.parametrize("case", ["few_descriptors", "cpuset"])
def test_both_sockets_are_counted(guest, case):
    assert guest[case].value("process_open_fds") > 256
    for port, rate in (("0000:10:01.0", 1e9), ("0000:a0:01.0", 2e9)):
        assert guest[case].value("pciemon_dma_read_bytes_per_second", port=port) == pytest.approx(rate, rel=0.02)


@pytest.mark.parametrize("case, cause", [
    ("too_few_descriptors", "open files, and the hard limit is 256"),
    ("no_privilege", "CAP_SYS_ADMIN"),
    ("perfmon_refused", "kernel.perf_event_paranoid is 3, at which Debian and Ubuntu refuse CAP_PERFMON"),
    ("no_driver", "modprobe intel_uncore"),
])
def test_it_stays_up_and_names_the_cause(guest, case, cause):
    assert guest[case].value("pciemon_counters_up") == 0
    assert "pciemon_dma_" not in guest[case].text
    assert cause in guest.text(f"{case}.log")


@pytest.mark.parametrize("device, port, tolerance", [
    ("0000:81:00.0", "0000:80:01.0", 0.001), ("0000:91:00.0", "0000:90:01.0", 0.05),
    ("0000:92:00.0", "0000:90:03.0", 0.05)])
def test_stat_agrees_with_what_moved(guest, device, port, tolerance):
    [row] = [row for row in map(json.loads, guest.text("stat").splitlines()) if row["port"] == port]
    for flow in ("dma_read", "dma_write"):
        assert row[f"{flow}_bytes"] == pytest.approx(guest.truth("stat", device, flow), rel=tolerance)


def test_identify_prints_the_lines_that_correct_a_wrong_mapping(guest):
    assert '"0000:90:05.0": {socket: 1, stack: 7, part: 4}' in guest.text("fix.yaml")
    rates = [guest[case].value("pciemon_dma_write_bytes_per_second", port="0000:90:05.0")
             for case in ("wrong", "fixed")]
    assert rates == pytest.approx([0, 900e6], rel=0.1)


def test_doctor_passes_a_healthy_machine(guest):
    rows = [line.split()[:2] for line in guest.text("healthy.doctor").split("\n\n")[0].splitlines() if line[0] != " "]
    assert len(rows) == 11
    assert [row for row in rows if row[0] != "ok"] == [["skipped", "errors"]]  # this machine's firmware keeps AER
    assert "status" not in guest.text("healthy.doctor")


@pytest.mark.parametrize("case, check, remedy", [("no_privilege", "privilege", "start pciemon as root"),
                                                 ("no_driver", "driver", "modprobe intel_uncore")])
def test_doctor_names_the_cause(guest, case, check, remedy):
    assert all(text in guest.text(f"{case}.doctor") for text in (f"FAILED   {check}", remedy, "status 1"))


def test_doctor_names_a_kernel_that_is_too_old(binary, tmp_path):
    report = Guest(binary, tmp_path, "srf", "! $pciemon doctor > /out/doctor", "--kernel=6.1").text("doctor")
    assert "FAILED   kernel" in report and "upgrade to Linux 6.8" in report


def test_cap_perfmon_alone_is_enough_for_the_probe(guest):
    scrape = guest["perfmon"]
    assert scrape.value("pciemon_port_info", port="0000:a0:01.0", mapping="measured") == 1
    busy = {labels["port"] for labels, value in scrape.find("pciemon_dma_read_bytes_total") if value}
    assert busy == {"0000:10:01.0", "0000:a0:01.0"}
