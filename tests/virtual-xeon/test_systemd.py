"""The package under systemd, on a stock kernel that is locked down as Secure Boot would have it."""
import re
import shutil

import pytest
from guest import CAPTURED, Guest

SCRIPT = r"""
mountpoint -q /sys/kernel/security || mount -t securityfs none /sys/kernel/security
# Lockdown closes debugfs, but not to a file that is already open.
exec 9>/sys/kernel/debug/xeon/control
echo integrity > /sys/kernel/security/lockdown; cat /sys/kernel/security/lockdown > /out/lockdown
rmmod msr; rm -f /dev/mem
echo 1 > /sys/bus/pci/devices/$late/remove
own_dpkg_database
dpkg -i /out/pciemon.deb >/out/dpkg 2>&1; await 'fetch started'
main() { systemctl show --value -p MainPID pciemon; }
cat /proc/$(main)/task/*/status > /out/threads
systemd-analyze security pciemon | tail -n 1 > /out/exposure

echo 1 > /sys/bus/pci/rescan; await "fetch added; grep -q address=.$late /out/added"
echo $endpoint dma_write 2000000000 >&9; echo $far dma_read 1000000000 >&9; sleep 4; fetch added

printf 'ports: {%s: {name: renamed}}\nload: {kernels: {fft: {size: 4096, duration: 1s}}}' $port \
  > /etc/pciemon/pciemon.yaml
systemctl reload pciemon; await 'fetch reloaded; grep -q ^pciemon_load_flops /out/reloaded'
echo 'ports: 7' > /etc/pciemon/pciemon.yaml; systemctl reload pciemon 2>/dev/null || echo refused > /out/bad_reload
: > /etc/pciemon/pciemon.yaml

restarted() { await "[ \$(main) != $1 ] && systemctl -q is-active pciemon"; sleep 3; fetch $2; }
old=$(main); kill -9 $old; restarted $old killed
old=$(main); echo 0 > /sys/devices/system/cpu/cpu1/online; sleep 3; echo 1 > /sys/devices/system/cpu/cpu1/online
restarted $old returned

systemctl stop pciemon; systemctl show --value -p Result pciemon > /out/stopped
systemctl start pciemon.socket; fetch activated
journalctl -u pciemon -o cat > /out/log; cat /proc/sys/kernel/perf_event_paranoid > /out/paranoid
"""


@pytest.fixture(scope="module")
def guest(binary, package, tmp_path_factory):
    """On the eight-GPU server where its description is at hand, and on a small Sapphire Rapids elsewhere."""
    out = tmp_path_factory.mktemp("out")
    shutil.copy(package, out / "pciemon.deb")
    machine, late, port, far = (CAPTURED / "spr-2s-8gpu.json", "0000:16:00.0", "0000:15:01.0", "0000:83:00.0")
    endpoint = "0000:19:00.0"
    if not machine.exists():
        machine, late, port, far = ("spr-xcc", "0000:11:00.0", "0000:10:01.0", "0000:81:00.0")
        endpoint = late
    script = f"late={late} port={port} far={far} endpoint={endpoint}\n" + SCRIPT
    booted = Guest(binary, out, machine, script, "--systemd")
    booted.port = port
    return booted


def test_it_counts_with_no_sysctl_changed_and_under_lockdown(guest):
    assert guest.text("paranoid") == "3\n"
    assert "[integrity]" in guest.text("lockdown")
    assert guest["started"].value("pciemon_counters_up") == 1
    root_ports = guest["started"].find("pciemon_port_info", kind="root_port")
    assert {labels["mapping"] for labels, _ in root_ports} == {"registers"}


def test_every_thread_is_without_privilege(guest):
    threads = guest.text("threads")
    assert threads.count("Name:") >= 3
    assert set(re.findall(r"Cap(?:Eff|Prm|Amb):\t(\w+)", threads)) == {"0" * 16}
    assert "0" not in " ".join(re.findall(r"Uid:\t(.*)", threads)).split()


def test_the_sandbox_is_tight(guest):
    print(guest.text("exposure"))
    assert float(re.search(r": (\d+\.\d)", guest.text("exposure"))[1]) <= 2.0


@pytest.mark.parametrize("stage", ["added", "killed", "returned"])
def test_a_device_that_came_later_is_counted_also_after_each_restart(guest, stage):
    assert not guest["started"].find("pciemon_dma_write_bytes_total", port=guest.port)
    assert guest[stage].value("pciemon_dma_write_bytes_per_second", port=guest.port) == pytest.approx(2e9, rel=0.02)
    assert guest[stage].value("pciemon_dma_read_bytes_per_second", port="0000:80:01.0") == pytest.approx(1e9, rel=0.02)


def test_reload(guest):
    guest["reloaded"].assert_no_step_back_from(guest["added"])
    assert guest["reloaded"].value("pciemon_port_info", name="renamed") == 1
    assert guest.text("bad_reload") == "refused\n"


def test_a_load_runs_in_the_sandbox(guest):
    assert guest["reloaded"].value("pciemon_load_flops_per_second", kernel="fft") > 0


def test_stop_and_socket_activation(guest):
    assert guest.text("stopped") == "success\n"
    assert guest["activated"].value("pciemon_counters_up") == 1
    assert "status=75" in guest.text("log")
