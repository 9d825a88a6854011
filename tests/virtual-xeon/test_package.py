"""The life of the .deb under systemd: an upgrade, socket activation, a textfile, and the purge."""
import re
import shutil
import subprocess

import pytest
from daemons import ROOT
from guest import Guest

pytestmark = pytest.mark.thorough

RELEASE = "87da541"

SCRIPT = r"""
own_dpkg_database
install() { dpkg -i /out/$1.deb </dev/null >>/out/log 2>&1; }
main() { systemctl show --value -p MainPID pciemon; }
install earlier; await 'fetch started'
echo 'ports: {"0000:10:01.0": {name: mine}}' > /etc/pciemon/pciemon.yaml
xeon traffic 0000:11:00.0 dma_write 2000000000
install new; await 'fetch upgraded; grep -q ^pciemon_dma_write_bytes_per_second /out/upgraded'; sleep 2; fetch upgraded
cat /proc/$(main)/task/*/status > /out/threads
systemd-analyze security pciemon | tail -n 1 > /out/exposure
setpriv --reuid=65534 --regid=65534 --clear-groups pciemon stat --json --device mine --count 1 | tail -n 1 > /out/stat

systemctl enable --now pciemon.socket 2>>/out/log; await 'fetch activated'
systemctl is-active pciemon.socket > /out/socket; tr '\0' '\n' < /proc/$(main)/environ > /out/environment
systemctl stop pciemon.socket pciemon
install new; systemctl is-active pciemon > /out/after_stopped_upgrade || true
dpkg --remove pciemon >>/out/log 2>&1
install new; systemctl is-active pciemon > /out/after_reinstall || true; systemctl stop pciemon

collector=/var/lib/prometheus/node-exporter; mkdir -p $collector
echo "web: {textfile: $collector/pciemon.prom}" > /etc/pciemon/pciemon.yaml
systemctl start pciemon; setpriv --reuid=65534 --regid=65534 --clear-groups cat $collector/pciemon.prom > /out/textfile

dpkg --purge pciemon >>/out/log 2>&1
{ getent passwd pciemon; getent group pciemon
  find /etc/pciemon /etc/systemd /run/pciemon /var/lib/pciemon /var/lib/systemd /usr/lib/pciemon /usr/share/pciemon \
    /usr/bin/pciemon $collector -name '*pciemon*' 2>/dev/null; } > /out/left || true
"""


def package_of_the_release(build):
    folder = build / f"release-{RELEASE}"
    if not list(folder.glob("build/*.deb")):
        folder.mkdir(exist_ok=True)
        subprocess.run(f"git -C {ROOT} archive {RELEASE} | tar -x && scripts/build && cd build && cpack -G DEB",
                       shell=True, cwd=folder, check=True)
    return next(folder.glob("build/*.deb"))


@pytest.fixture(scope="module", params=["from_itself", "from_the_release"])
def guest(request, binary, package, tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    shutil.copy(package, out / "new.deb")
    shutil.copy(package if request.param == "from_itself" else package_of_the_release(binary.parents[1]),
                out / "earlier.deb")
    return Guest(binary, out, "spr-xcc", SCRIPT, "--systemd")


def test_an_upgrade_keeps_the_configuration_and_counts_without_privilege(guest, binary):
    version = subprocess.check_output([binary, "--version"], text=True).split()[1]
    assert guest["upgraded"].value("pciemon_build_info", version=version) == 1
    assert guest["upgraded"].value("pciemon_port_info", name="mine") == 1
    rate = guest["upgraded"].value("pciemon_dma_write_bytes_per_second", port="0000:10:01.0")
    assert rate == pytest.approx(2e9, rel=0.05)
    assert set(re.findall(r"Cap(?:Eff|Prm|Amb):\t(\w+)", guest.text("threads"))) == {"0" * 16}
    print(guest.text("exposure"))
    assert float(re.search(r": (\d+\.\d)", guest.text("exposure"))[1]) <= 2.0


def test_any_user_reads_from_the_sandboxed_service(guest):
    assert '"dma_write_bytes"' in guest.text("stat")


def test_an_upgrade_starts_no_stopped_service(guest):
    assert guest.text("after_stopped_upgrade") == "inactive\n"


def test_an_install_after_a_removal_starts_the_service(guest):
    assert guest.text("after_reinstall") == "active\n"


def test_the_socket_takes_over_from_a_running_service(guest):
    assert guest.text("socket") == "active\n" and "LISTEN_FDS=1" in guest.text("environment")


def test_a_textfile_reaches_a_folder_of_roots(guest):
    assert guest["textfile"].value("pciemon_counters_up") == 1


def test_a_purge_leaves_nothing(guest):
    assert guest.text("left") == ""
