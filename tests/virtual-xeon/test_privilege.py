"""The three levels of privilege under systemd, `health` as nobody, and the root of the container image."""
import re
import shutil
import subprocess

import pytest
from daemons import ROOT
from guest import Guest, captured
from rules import History

DRIVE, OTHER_DRIVE, THIRD_DRIVE = "0000:b1:00.0", "0000:b2:00.0", "0000:b3:00.0"

LEVELS = rf"""
own_dpkg_database; trap 'journalctl -u pciemon -o cat >> /out/log' EXIT
dpkg -i /out/pciemon.deb >>/out/log 2>&1
health() {{ setpriv --reuid=65534 --regid=65534 --clear-groups pciemon health && echo 0 || echo $?; }}
xeon traffic {DRIVE} dma_write 2000000000
for level in full perfmon none; do
  [ $level = full ] ||
    install -D /usr/share/pciemon/privilege-$level.conf /etc/systemd/system/pciemon.service.d/privilege.conf
  [ $level != perfmon ] || echo 2 > /proc/sys/kernel/perf_event_paranoid
  systemctl daemon-reload; systemctl restart pciemon
  await "fetch $level; grep -q ^pciemon_device_bytes_total /out/$level"
  sleep 3; fetch $level.earlier; sleep 3; fetch $level
  systemd-analyze security pciemon | tail -n 1 > /out/$level.exposure
  health > /out/$level.health
  nsenter --mount --target $(systemctl show --value -p MainPID pciemon) setpriv --reuid=pciemon \
    cat /sys/firmware/dmi/entries/17-0/raw 2>/dev/null | wc -c > /out/$level.smbios
done
systemd-analyze security pciemon-verify | tail -n 1 > /out/verify.exposure
systemctl is-system-running > /out/system || systemctl --failed >> /out/system

xeon link {DRIVE} 4 2; xeon link $(basename $(dirname $(realpath /sys/bus/pci/devices/{DRIVE}))) 4 2
await "health > /out/narrowed; grep -q x2 /out/narrowed"
xeon link {DRIVE} 4 4; xeon link $(basename $(dirname $(realpath /sys/bus/pci/devices/{DRIVE}))) 4 4
mkdir /run/dead; echo dead > /run/dead/state; controller=$(echo /sys/bus/pci/devices/{THIRD_DRIVE}/nvme/nvme*)
mount --bind /run/dead $controller
await "health > /out/dead; grep -q {THIRD_DRIVE} /out/dead"
umount $controller
echo 1 > /sys/bus/pci/devices/{OTHER_DRIVE}/remove
await "health > /out/vanished; grep -q vanished /out/vanished"
systemctl stop pciemon; health > /out/stopped
"""


@pytest.fixture(scope="module")
def guest(binary, package, tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    shutil.copy(package, out / "pciemon.deb")
    return Guest(binary, out, captured("icx-2s-nvme"), LEVELS, "--systemd", "--devices")


@pytest.mark.parametrize("column, level", enumerate(["full", "perfmon", "none"]))
def test_a_level_gives_what_the_manual_says_and_no_alert(guest, column, level):
    manual = (ROOT / "docs/install.md").read_text()
    rows = re.findall(r"(?m)^\|[^|]*`(pciemon_\w+)`[^|]*\| (yes|no) \| (yes|no) \| (yes|no) \|$", manual)
    assert len(rows) >= 4
    assert {metric: bool(guest[level].find(metric)) for metric, *_ in rows} \
        == {metric: answers[column] == "yes" for metric, *answers in rows}
    history = History(120)
    history.gauge("up", 1)
    history.continue_scrapes(guest[f"{level}.earlier"], guest[level], 3)
    assert history.firing() == []
    assert guest.text(f"{level}.health") == "healthy\n0\n"
    print(level, guest.text(f"{level}.exposure"), guest.text("verify.exposure"))
    assert float(re.search(r": (\d+\.\d)", guest.text(f"{level}.exposure"))[1]) <= 2.0


def test_the_daemon_can_read_the_memorys_speed_unless_nothing_runs_as_root(guest):
    assert [int(guest.text(f"{level}.smbios")) > 0x20 for level in ("full", "perfmon", "none")] == [True, True, False]


def test_a_module_that_is_not_there_fails_no_unit(guest):
    assert "modprobe" not in guest.text("system")


@pytest.mark.parametrize("stage, words", [("narrowed", f"{DRIVE}.*Gen4 x2"), ("dead", f"{THIRD_DRIVE}.*dead"),
                                          ("vanished", f"{OTHER_DRIVE}.*vanished"),
                                          ("stopped", f"{OTHER_DRIVE}.*vanished")])
def test_health_names_each_fault_to_nobody(guest, stage, words):
    line, status = guest.text(stage).splitlines()
    assert status == "1" and re.search(words, line[:80])


def test_the_images_root_counts_and_holds_no_other_program(binary, tmp_path):
    subprocess.run([ROOT / "packaging/make-image-root", binary, tmp_path / "root"], check=True)
    assert [path.name for path in (tmp_path / "root").rglob("*bin/*")] == ["pciemon"]
    guest = Guest(binary, tmp_path, "spr-xcc", """
        cp -r /out/root /tmp/root; for folder in dev proc sys; do mount --rbind /$folder /tmp/root/$folder; done
        mkdir /tmp/root/run/pciemon
        xeon traffic 0000:11:00.0 dma_write 2000000000
        pciemon="chroot /tmp/root /usr/bin/pciemon"; serve; sleep 3; fetch running
        $pciemon serve --check-health > /out/probe; ps -o uid= $pid > /out/user""")
    assert guest["running"].value("pciemon_dma_write_bytes_per_second",
                                  port="0000:10:01.0") == pytest.approx(2e9, rel=0.05)
    assert (guest.text("probe"), guest.text("user").strip()) == ("ok\n", "999")
