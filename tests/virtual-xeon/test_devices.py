"""The devices' own counters on the real driver, and the mapping that they correct."""
import pytest
from guest import Guest, wiring

OPTIONS = ("--devices", "--renumber", "1")
GPU_PORT, DRIVE_PORTS = "0000:20:02.0", [f"0000:40:{device:02x}.0" for device in range(2, 10)]

# Two of the drives change their rates until their own bytes have placed them. Then the daemon starts again.
SCRIPT = r"""
serve --path.state /out/state
for step in $(seq 60); do
  xeon traffic 0000:41:00.0 dma_write $(( step * 7 % 5 * 200000000 ))
  xeon traffic 0000:42:00.0 dma_read $(( step * step % 7 * 150000000 ))
  sleep 4; fetch learning
  [ "$(grep -c 'by="traffic"} 1' /out/learning)" != 2 ] || break
done
quiet; sleep 2; stop
serve --path.state /out/state
xeon traffic 0000:41:00.0 dma_write 500000000; xeon traffic 0000:42:00.0 switch_read 300000000
sleep 4; mark restarted
"""


@pytest.fixture(scope="module")
def guest(binary, tmp_path_factory):
    return Guest(binary, tmp_path_factory.mktemp("out"), "srf", SCRIPT, *OPTIONS)


@pytest.mark.parametrize("port", DRIVE_PORTS[:2])
def test_the_traffic_corrects_a_wrong_table_for_good(guest, port):
    _, unit, part = wiring("srf", *OPTIONS).places[port]
    place = {"stack": str(unit), "part": str(part), "mapping": "measured"}
    assert guest["started"].value("pciemon_port_info", port=port, **place) == 1
    assert guest["started"].value("pciemon_port_confirmed", port=port, by="traffic") == 1
    assert guest.text("log").count(f'ports: {{"{port}": {{socket: 0, stack: {unit}, part: {part}}}}}') == 1


def test_a_port_without_evidence_loses_the_place_that_the_wrong_table_gave_it(guest):
    assert guest["restarted"].value("pciemon_port_info", port=GPU_PORT, mapping="unknown") == 1


def test_traffic_inside_a_switch_shows_at_the_device_and_not_at_the_port(guest):
    scrape = guest["restarted"]
    assert scrape.value("pciemon_dma_write_bytes_per_second", port=DRIVE_PORTS[0]) == pytest.approx(5e8, rel=0.05)
    assert scrape.value("pciemon_device_bytes_total", port=DRIVE_PORTS[1], direction="to_device") > 5e8
    assert scrape.value("pciemon_dma_read_bytes_total", port=DRIVE_PORTS[1]) == 0
