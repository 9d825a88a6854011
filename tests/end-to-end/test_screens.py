"""top in a real terminal, and the status page in a real browser."""
import html
import json
import re
import subprocess

import pytest
from daemons import Daemon, need, wait_for
from screens import Terminal, page_of
from sysfs import Sysfs

MARKUP = "<img src=x onerror=alert(1)>"
ESCAPES = "\x1b]2;owned\x07\x1b[2J"


@pytest.fixture
def hostile(binary, folder):
    """Flags for the demo's machine, with an interface whose name has markup and escape sequences."""
    capture = json.loads(subprocess.check_output([binary, "capture", "--demo"]))
    capture["sysfs"]["folders"]["bus/pci/devices/0000:c1:00.0/net"] = [ESCAPES + MARKUP]
    (folder / "machine.json").write_text(json.dumps(capture))
    return ["--capture", str(folder / "machine.json")]


@pytest.fixture
def terminal(folder):
    with Terminal(folder) as made:
        yield made


def test_top_sorts_filters_resizes_and_quits(binary, terminal):
    terminal.start(binary, "top", "--demo")
    screen = terminal.shows(r"eth0 +0000:40:01.0 +(49|50)\d\.\d \[[| ]+\] +12[45]\d\.\d \[[| ]+\] Gen4 x8 +100%")
    assert "SIMULATED" in screen and "Gen4 x2!" in screen
    terminal.shows(r"\x1b\[32m", "-e")
    terminal.do("send-keys", "s", "s", "s")
    terminal.shows(r"(?s)COVER\n(mlx5_0|card0).*sort: from")
    terminal.do("send-keys", "/", "NVME", "Enter")
    assert len(re.findall(r"(?m)^\w+ +0000:", terminal.shows("filter: NVME"))) == 4
    terminal.do("send-keys", "d")
    terminal.do("resize-window", "-x", "140", "-y", "7")
    terminal.shows(r"(?s)\[[| ]{20,}\].*scroll: 1-2 of 8")
    terminal.do("send-keys", "Down")
    terminal.shows("scroll: 2-3 of 8")
    terminal.do("send-keys", "q")
    terminal.shows("ended with 0")


def test_top_reads_a_daemon_without_colour_and_notices_its_end(binary, terminal):
    with Daemon(binary, "--demo") as daemon:
        terminal.start("env", "NO_COLOR=1", binary, "top", "--daemon", daemon.address)
        screen = terminal.shows(r"(?s)from the daemon at.*1250\.0", "-e")
        assert not re.search(r"\x1b\[(\d+;)*3[0-8]", screen)
    assert "1250.0" not in terminal.shows("cannot reach the daemon")


def test_top_shows_a_hostile_name_as_text(binary, terminal, hostile):
    terminal.start(binary, "top", *hostile, columns=160)
    assert "\ufffd]2;owned\ufffd\ufffd[2J<img" in terminal.shows("eth0")
    assert "owned" not in terminal.do("display-message", "-p", "#{pane_title}")


def test_top_refuses_a_pipe(binary):
    result = subprocess.run([binary, "top", "--demo"], capture_output=True, text=True, check=False)
    assert (result.returncode, "use 'pciemon stat'" in result.stderr) == (1, True)


def test_the_page_answers_first_fits_every_screen_and_bears_a_failed_poll(binary, folder, schema_faults):
    (folder / "config").write_text('ports: {"0000:a0:01.0": {name: spare-slot}}')
    with Daemon(binary, "--demo", "--config", folder / "config") as daemon:
        wait_for(lambda: daemon.scrape().find("pciemon_dma_read_bytes_per_second"))
        seen = json.loads(schema_faults("status.js", need("chromium"), daemon.url, folder))
    assert seen["troubles"] == [] and seen["cut_off"] == {str(width): [] for width in (360, 705, 768, 1020, 1280)}
    assert "runs at Gen4 x2, and should run at Gen4 x8" in seen["first_screen"] and "Busiest" in seen["first_screen"]
    assert all(text in seen["text"] for text in ("1,250.0", "share a switch", "spare-slot", "card2"))
    assert seen["own_rows_without_bars_or_history"] == 0 and seen["selection_after_a_refresh"] == "0000:40:01.0"
    assert "1,250.0" not in seen["text_while_away"] and "does not answer" in seen["text_while_away"]
    assert seen["history_after_the_failure"] > seen["history_before_it"] > 0 and seen["scroll_after_the_failure"] == 200
    assert seen["notice_is_in_view"] and seen["gaps_after_the_failure"] > 0 and "No figure" not in seen[
        "text_while_away"]
    assert "has stalled" in seen["text_while_stalled"] and "1,250.0" not in seen["text_while_stalled"]
    assert re.search(r"Busiest: \w+ at \d+ % \(\d+ MB/s (to|from) it\)", seen["text"])
    assert re.search("Idle: .*spare-slot", seen["text"])
    assert seen["says_simulated"] == [True, False, True] and seen["focus_after_tab"] == "Metrics"


def test_the_page_says_which_row_repeats_the_bytes_of_others(binary, folder):
    with Daemon(binary, "--demo=epyc") as daemon:
        wait_for(lambda: daemon.scrape().find("pciemon_dma_read_bytes_per_second"))
        assert "It includes the bytes of nvme" in page_of(daemon, folder)


def test_a_fault_behind_a_switch_is_its_cards_and_the_card_has_a_row_without_counts(binary, folder):
    sysfs = Sysfs(folder)
    sysfs.add(None, "0000:17:00.0", "8086:347a", "060400")
    sysfs.add("0000:17:00.0", "0000:18:00.0", "1000:c030", "060400")
    for bay in (0, 1):
        sysfs.add("0000:18:00.0", f"0000:19:0{bay}.0", "1000:c030", "060400")
        sysfs.add_drive(f"0000:19:0{bay}.0", f"0000:2{bay}:00.0", f"nvme{bay}")
    for end in ("0000:19:01.0", "0000:21:00.0"):
        sysfs.set_mode(end, "current", 16, 2)
    with Daemon(binary, *sysfs.flags) as daemon:
        page = page_of(daemon, folder).partition("<table")[2]
    assert re.findall(r'bad">([^<]+)', page) == ["nvme1", "Gen4 x2"]
    assert page.count("No figure: it has no count of its own") == 2


def test_a_machine_whose_links_cannot_be_seen_gets_no_all_clear(binary, folder):
    sysfs = Sysfs(folder)
    sysfs.add(None, "0000:00:04.0", "1af4:1001", "010000")
    with Daemon(binary, *sysfs.flags) as daemon:
        page = page_of(daemon, folder)
    assert "No PCIe link can be seen" in page and "No link has a fault" not in page


def test_the_page_shows_a_hostile_name_as_text(binary, folder, hostile):
    with Daemon(binary, *hostile) as daemon:
        page = page_of(daemon, folder)
    assert page.count(html.escape(MARKUP)) >= 2, "in its row, and in its fault"
    assert "<img" not in page and "\x1b" not in page
