"""One boot of a two-socket Ice Lake goes through every change, in order, under steady traffic."""
import pytest
from guest import Guest

RATE = 1e9
NEAR_NIC, NIC, DRIVE, LAST_DRIVE = "0000:4a:02.0", "0000:97:02.0", "0000:b0:02.0", "0000:b0:05.0"
STAGES = ["steady", "migrated", "removed", "added", "retrained", "rival", "rewritten", "stopped", "offline"]

# Counter 0 and control 0 of uncore_iio_0, written through CPU 3, which is on socket 1.
SCRIPT = r"""
serve
for device in 4b 98 b1 b4; do
  for flow in dma_read dma_write; do xeon traffic 0000:$device:00.0 $flow 1000000000; done
done
sleep 3; mark steady
# Each reload surveys the machine, so that some surveys fall into the middle of a migration.
while kill -HUP $pid; do sleep 0.1; done & reloads=$!
for cpu in 2 3 2 3; do for state in 0 1; do echo $state > /sys/devices/system/cpu/cpu$cpu/online; done; done
echo 0 > /sys/devices/system/cpu/cpu2/online; kill $reloads; sleep 4; mark migrated
xeon traffic 0000:b4:00.0 dma_read 0; xeon traffic 0000:b4:00.0 dma_write 0
echo 1 > /sys/bus/pci/devices/0000:b4:00.0/remove
await 'mark removed; grep -q ^pciemon_device_missing_info /out/removed'
echo 1 > /sys/bus/pci/rescan; await 'fetch added; grep -q "^pciemon_dma_read_bytes_total.*b0:05.0" /out/added'
xeon traffic 0000:b4:00.0 dma_read 1000000000; sleep 3; mark added
xeon link 0000:98:00.0 4 1; xeon link 0000:97:02.0 4 1
await 'mark retrained; grep -q "^pciemon_port_capacity.*97:02.0.* 1969" /out/retrained'
event='event=0x83,umask=4,ch_mask=1,fc_mask=7'
perf stat -o /out/perf -a -e "{uncore_iio_0/$event/,uncore_iio_0/$event/,uncore_iio_0/event=1/}" \
  -e "{uncore_iio_1/$event/,uncore_iio_1/$event/}" -- sh -c \
  'get() { busybox wget -q -O /out/$1 http://127.0.0.1:10100/metrics; }; sleep 2; get contested; sleep 6; get rival'
python3 -c 'import os
msr = os.open("/dev/cpu/3/msr", os.O_WRONLY)
for register in 0xa51, 0xa58: os.pwrite(msr, bytes(8), register)'
sleep 3; mark rewritten
kill -STOP $pid; sleep 60; kill -CONT $pid; sleep 2; mark stopped
echo 0 > /sys/devices/system/cpu/cpu3/online; sleep 4; mark offline
echo 1 > /sys/devices/system/cpu/cpu3/online
status=0; wait $pid || status=$?; echo $status > /out/status
"""


@pytest.fixture(scope="module")
def guest(binary, tmp_path_factory):
    return Guest(binary, tmp_path_factory.mktemp("out"), "icx", SCRIPT, "--cores=2")


def rate(scrape, port, flow="read"):
    return scrape.value(f"pciemon_dma_{flow}_bytes_per_second", port=port)


def test_no_counter_steps_back_and_none_spikes(guest):
    for earlier, later in zip(STAGES, STAGES[1:]):
        guest[later].assert_no_step_back_from(guest[earlier])
        for flow in ("read", "write"):
            assert max(value for _, value in guest[later].find(f"pciemon_dma_{flow}_bytes_per_second")) < 1.2 * RATE
    for port, device in ((NIC, "0000:98:00.0"), (DRIVE, "0000:b1:00.0")):
        counted = guest["stopped"].value("pciemon_dma_read_bytes_total", port=port)
        assert counted <= 1.01 * guest.truth("stopped", device, "dma_read")
    assert len({guest[stage].value("process_start_time_seconds") for stage in STAGES}) == 1


@pytest.mark.parametrize("stage", ["steady", "migrated", "added", "retrained", "rewritten", "stopped"])
def test_counting_goes_on(guest, stage):
    assert rate(guest[stage], NIC) == pytest.approx(RATE, rel=0.02)
    assert rate(guest[stage], DRIVE) == pytest.approx(RATE, rel=0.15)


def test_cpu_hotplug_leaves_the_coverage_whole(guest):
    def lost(stage):
        return (guest[stage].value("pciemon_planned_seconds_total", port=NIC, flow="dma_read")
                - guest[stage].value("pciemon_observed_seconds_total", port=NIC, flow="dma_read"))
    assert lost("retrained") == pytest.approx(lost("migrated"), abs=0.01)


def test_a_removed_drive_is_a_fault_and_is_counted_when_it_returns(guest):
    assert guest["removed"].value("pciemon_link_fault", port=LAST_DRIVE, kind="missing") == 1
    assert not guest["added"].find("pciemon_device_missing_info")
    assert not guest["removed"].find("pciemon_dma_read_bytes_total", port=LAST_DRIVE)
    assert rate(guest["added"], LAST_DRIVE) == pytest.approx(RATE, rel=0.15)


def test_a_retrained_link_changes_the_capacity(guest):
    capacity = "pciemon_port_capacity_bytes_per_second"
    assert guest["retrained"].value(capacity, port=NIC) == pytest.approx(guest["steady"].value(capacity, port=NIC) / 4)


@pytest.mark.parametrize("port", [NIC, DRIVE])
def test_a_rival_lowers_the_coverage_and_the_estimate_holds(guest, port):
    def grown(metric, at=port, **labels):
        return guest["rival"].value(metric, port=at, **labels) - guest["contested"].value(metric, port=at, **labels)
    planned = grown("pciemon_planned_seconds_total", flow="dma_read")
    assert 0.2 * planned < grown("pciemon_observed_seconds_total", flow="dma_read") < 0.8 * planned
    seconds = grown("pciemon_planned_seconds_total", NIC, flow="dma_read")
    assert grown("pciemon_dma_read_bytes_total") / seconds == pytest.approx(RATE, rel=0.15)


def test_a_rewritten_register_is_an_error_and_not_traffic(guest):
    errors = "pciemon_sampling_errors_total"
    assert guest["rival"].value(errors, reason="impossible_count") == 0
    assert guest["rewritten"].value(errors, reason="impossible_count") == 1


def test_the_kernel_counts_a_lone_port_while_the_daemon_is_stopped(guest):
    total = "pciemon_dma_read_bytes_total"
    assert guest["stopped"].value(total, port=NEAR_NIC) - guest["rewritten"].value(total, port=NEAR_NIC) > 60 * RATE


def test_socket_0_reports_while_socket_1_is_offline(guest):
    assert rate(guest["offline"], NEAR_NIC) == pytest.approx(RATE, rel=0.02)
    assert not guest["offline"].find("pciemon_dma_read_bytes_total", socket="1")


def test_a_returning_socket_ends_the_daemon_with_the_status_that_asks_for_a_restart(guest):
    assert guest.text("status") == "75\n"
    assert "exiting, to be restarted" in guest.text("log")


def test_upi_opens_and_stays_zero(guest):
    assert [value for _, value in guest["steady"].find("pciemon_upi_sent_bytes_total")] == [0, 0]
