"""NVIDIA GPUs' own counts, against a stand-in for the library."""
import json
import os
import subprocess
from pathlib import Path

import pytest
from daemons import ROOT, Daemon, wait_for
from nvml import StandIn
from sysfs import Sysfs


@pytest.fixture
def nvml(folder):
    return StandIn(folder)


@pytest.fixture
def sysfs(folder):
    return Sysfs(folder)


@pytest.fixture
def serve(binary, folder, nvml, sysfs):
    def start(setting="true"):
        (folder / "config").write_text(f"counting: {{nvml: {setting}}}")
        return Daemon(binary, *sysfs.flags, "--config", folder / "config", env=nvml.environment)
    return start


def counted(daemon):
    return {labels["address"] for labels, _ in daemon.scrape().find("pciemon_device_bytes_total", source="nvml")}


def children(daemon):
    return subprocess.run(["pgrep", "-P", str(daemon.process.pid)], capture_output=True, check=False).stdout.split()


def test_stat_has_each_gpus_rate_by_whichever_interface_answers(binary, nvml, sysfs):
    gpus = [nvml.add_gpu(sysfs, number, mode) for number, mode in enumerate(("gpm", "fields", "mig", "refused"))]
    lines = subprocess.check_output([binary, "stat", *sysfs.flags, "--json", "--", "sleep", "3"], env=nvml.environment)
    rows = {row["devices"][0]["address"]: row for row in map(json.loads, lines.splitlines()) if row.get("devices")}
    assert list(rows) == gpus[:3]
    for row in rows.values():
        counted_seconds = row["seconds"] - row["left_out_seconds"]
        assert row["own_to_device_bytes"] / counted_seconds == pytest.approx(3e9, rel=0.1)
        assert row["own_from_device_bytes"] / row["own_to_device_bytes"] == pytest.approx(1 / 3, rel=0.01)


def test_the_service_opens_nvml_only_while_the_configuration_says_so(serve, folder, nvml, sysfs):
    gpu = nvml.add_gpu(sysfs, 0, "gpm")
    with serve("false") as daemon:
        assert (counted(daemon), children(daemon)) == (set(), [])
        (folder / "config").write_text("counting: {nvml: true}")
        daemon.reload()
        wait_for(lambda: daemon.scrape().find("pciemon_link_bytes_total", address=gpu))
        assert daemon.scrape().value("pciemon_device_replays_total", address=gpu) == 7
        assert "nvidia-ml" not in subprocess.run(["cat", f"/proc/{daemon.process.pid}/maps"], capture_output=True,
                                                 text=True, check=False).stdout
        (folder / "config").write_text("counting: {nvml: false}")
        daemon.reload()
        wait_for(lambda: not children(daemon) and not counted(daemon))


def test_a_lost_gpu_costs_only_itself_and_a_hanging_library_only_the_gpus(serve, nvml, sysfs):
    first, second = (nvml.add_gpu(sysfs, number, "gpm") for number in range(2))
    with serve() as daemon:
        wait_for(lambda: counted(daemon) == {first, second})
        nvml.set(first, "lost")
        wait_for(lambda: counted(daemon) == {second})
        nvml.set(second, "hang")
        wait_for(lambda: not counted(daemon))
        assert not daemon.scrape().find("pciemon_link_bytes_total")
        assert daemon.get("/healthz").status == 200  # the watchdog is fed on the same condition
        [child] = children(daemon)
    status = Path(f"/proc/{int(child)}/stat")
    wait_for(lambda: not status.exists() or ") Z" in status.read_text())


def test_a_stall_is_left_out(serve, nvml, sysfs):
    gpu = nvml.add_gpu(sysfs, 0, "stall")
    with serve() as daemon:
        wait_for(lambda: counted(daemon) and daemon.scrape().value("pciemon_device_left_out_seconds_total") > 1)
        assert daemon.scrape().value("pciemon_device_bytes_total", address=gpu, direction="to_device") == 0
        assert not daemon.scrape().find("pciemon_link_watched_seconds_total")


def test_the_structures_are_those_of_nvidias_header(binary):
    headers = list((binary.parents[1] / "nvml").rglob("nvml.h")) or pytest.skip("nvml.h is missing: run scripts/test")
    pairs = {"FieldValue": ("nvmlFieldValue_t", {"field": "fieldId", "value_type": "valueType", "result": "nvmlReturn",
                                                 "value": "value"}),
             "GpmSupport": ("nvmlGpmSupport_t", {"is_supported": "isSupportedDevice"}),
             "GpmMetric": ("nvmlGpmMetric_t", {"id": "metricId", "result": "nvmlReturn", "value": "value"}),
             "GpmQuery": ("nvmlGpmMetricsGet_t", {"count": "numMetrics", "earlier": "sample1", "later": "sample2",
                                                  "metrics": "metrics"})}
    claims = [f"offsetof({ours}, {field}) == offsetof({theirs}, {member})"
              for ours, (theirs, members) in pairs.items() for field, member in members.items()]
    claims += [f"sizeof({ours}) {'>=' if ours == 'GpmQuery' else '=='} sizeof({pairs[ours][0]})" for ours in pairs]
    claims += ["kFieldOfBytesSent == NVML_FI_DEV_PCIE_COUNT_TX_BYTES", "kValueIsADouble == NVML_VALUE_TYPE_DOUBLE",
               "kFieldOfBytesReceived == NVML_FI_DEV_PCIE_COUNT_RX_BYTES", "kGpmVersion == NVML_GPM_SUPPORT_VERSION",
               "kMetricOfMebibytesSent == NVML_GPM_METRIC_PCIE_TX_PER_SEC",
               "kMetricOfMebibytesReceived == NVML_GPM_METRIC_PCIE_RX_PER_SEC",
               "kGpmVersion == NVML_GPM_METRICS_GET_VERSION"]
    source = f'#include <cstddef>\n#include "{headers[0]}"\n#include "{ROOT}/lib/devices/nvml_api.h"\n' \
             "using namespace pciemon::devices::nvml;\n" + "".join(f"static_assert({claim});\n" for claim in claims)
    subprocess.run(["c++", "-std=c++20", "-fsyntax-only", "-xc++", "-"], input=source, text=True, check=True)


def test_the_wait_for_one_gpus_interface_costs_no_time_of_anothers(binary, nvml, sysfs):
    """At Gen5 x16 a count of 32 bits wraps in 68 ms, and GPM answers only every 101 ms."""
    nvml.add_gpu(sysfs, 0, "gpm")
    gpu = nvml.add_gpu(sysfs, 1, "fields")
    with subprocess.Popen([binary, "nvml-reader", "0000:11:00.0=63000000000", f"{gpu}=63000000000"], text=True,
                          bufsize=1, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=nvml.environment) as reader:
        lines = reader.communicate("?" * 20)[0].splitlines()
    left_out = [int(line.split()[4]) for line in lines if line.startswith(gpu)]
    # A busy machine may hold the reader up now and then.
    assert len(left_out) == 20 and len(set(left_out)) < 10


@pytest.mark.parametrize("mode, factor, result", [("copies", 1.15, "proved"), ("copies", 2.3, "refuted"),
                                                  ("copies", 0.57, "refuted"), ("swapped", 1.15, "refuted")])
def test_verify_proves_a_gpus_count_or_withholds_it(binary, serve, nvml, sysfs, folder, mode, factor, result):
    if os.geteuid() != 0:
        pytest.skip("verify takes root")
    gpu, other = nvml.add_gpu(sysfs, 0, mode), nvml.add_gpu(sysfs, 1, "gpm")
    nvml.set(gpu, mode, factor, factor)
    nvml.offer_opencl()
    sysfs.flags.append(f"--path.state={folder}")
    found = subprocess.run([binary, "verify", "--json", *sysfs.flags], env=nvml.environment, capture_output=True,
                           check=False)
    claims = [claim for claim in json.loads(found.stdout)["claims"] if claim["port"] == "0000:10:01.0"]
    assert [(claim["claim"], claim["result"]) for claim in claims] == [("own_count", result)] * 2, claims
    with serve() as daemon:
        wait_for(lambda: other in counted(daemon))
        assert (gpu in counted(daemon)) == (result == "proved")
