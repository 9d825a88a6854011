"""The report's page in a real browser."""
import json
import re
import signal
import subprocess
import time
import zlib

import pytest
from daemons import ROOT, need, wait_for
from sysfs import Sysfs

MARKUP = "</script><img src=x onerror=alert(1)><!--"


@pytest.fixture
def page_of(binary, schema_faults):
    def open_page(recording, *seconds):
        subprocess.run([binary, "report", recording, "--html"], check=True, capture_output=True)
        page = json.loads(schema_faults("report.js", need("chromium"), f"{recording}.html", *map(str, seconds)))
        assert page["troubles"] == []
        return page
    return open_page


def entries_of(recording):
    return [json.loads(line)[1] for line in recording.read_text().splitlines()[1:]]


def test_the_bottleneck_is_marked_and_a_selection_zooms_every_chart(page_of, tmp_path):
    (tmp_path / "run").write_bytes((ROOT / "tests/recordings/demo.pciemon").read_bytes())
    page = page_of(tmp_path / "run", 0.5, 1)
    assert page["text"].index("A degraded link limits eth1") < page["text"].index("Timeline")
    assert any(text.startswith("Link Gen4 x2") and "finding 1: degraded link" in text for text in page["marked"])
    assert "This recording has no samples of the CPUs" in page["text"]
    assert len(page["ranges"]) == 5 and all(each == pytest.approx([0.5, 1], abs=0.02) for each in page["ranges"])


def test_names_with_markup_stay_text(page_of, tmp_path):
    stored = ROOT / "tests/recordings/demo.pciemon"
    texts = [json.dumps(entry).replace("eth1", MARKUP) for entry in entries_of(stored)]
    texts.append(json.dumps({"samples": [{"name": MARKUP, "program": MARKUP, "counts": [[1, 0, 5]]}]}))
    rewrite(tmp_path / "run", texts)
    page = page_of(tmp_path / "run")
    assert page["images"] == 0 and page["text"].count(MARKUP) >= 6 and page["functions"][0].count(MARKUP) == 2


def rewrite(recording, texts):
    first_line = (ROOT / "tests/recordings/demo.pciemon").read_text().splitlines(keepends=True)[0]
    recording.write_text(first_line + "".join(f'["{zlib.crc32(text.encode()):08x}",{text}]\n' for text in texts))


def test_a_comparison_works_by_touch_and_keyboard_at_each_width(binary, schema_faults, tmp_path):
    stored = ROOT / "tests/recordings/demo.pciemon"
    texts = [json.dumps(entry) for entry in entries_of(stored)]
    rewrite(tmp_path / "after", [text.replace("Gen4 x2", "Gen4 x8").replace("mlx5_0", "other") for text in texts])
    subprocess.run([binary, "report", stored, tmp_path / "after", "--html"], check=True, capture_output=True)
    by_width = json.loads(schema_faults("compare.js", need("chromium"), tmp_path / "after.html", tmp_path))
    assert list(by_width) == ["390", "768", "1280"]
    for seen in by_width.values():
        whole = seen["whole"]
        assert all(text in seen["text"] for text in ("went from Gen4 x2 to Gen4 x8", "is simulated", "first run took",
                                                     "of eth1 in slot 6"))
        assert not seen["is_too_wide"] and seen["highest_row"] < 80
        assert seen["by_keyboard"][0] == pytest.approx(0.6) and "1,250" in seen["means"]
        assert seen["by_touch"] == pytest.approx([0, whole[1] / 2], abs=0.15)
        assert seen["after_reset"] == seen["after_a_swipe"] == whole and seen["scrolled_by_a_swipe"] > 50
        assert seen["changes_out_of_view"] == seen["focus_under_the_bar"] == 0 and seen["after_a_switch"][0] == 0.5
        second, first = seen["colors"]
        assert len(set(first.values())) == len(first)
        assert all(first[name] == second[name] for name in first.keys() & second.keys()) and "eth0" in first


def test_the_demos_dip_shows_what_ran_and_its_starved_gpu_is_marked_and_not_its_link(binary, page_of, tmp_path):
    subprocess.run([binary, "record", "--demo", "--duration=6s", "-o", tmp_path / "run"], check=True)
    page = page_of(tmp_path / "run", 1, 4)
    assert "decode_jpeg" in page["functions"][0] and "copy_batch_to_gpu" in "".join(
        page_of(tmp_path / "run")["functions"])
    assert [text.split()[0][:5] for text in page["marked"]
            if text.count("finding") == 1 and "starved" in text] == ["card4"]


def test_a_mean_beside_a_line_weighs_each_step_by_its_length(binary, page_of, tmp_path):
    """The recorder is stopped for most of the run, so one step is far longer than the others."""
    with subprocess.Popen([binary, "record", "--demo", "--duration=5s", "-o", tmp_path / "run"]) as recorder:
        wait_for(lambda: (tmp_path / "run").exists() and b"values" in (tmp_path / "run").read_bytes())
        recorder.send_signal(signal.SIGSTOP)
        time.sleep(2)
        recorder.send_signal(signal.SIGCONT)
    [run] = json.loads(subprocess.check_output([binary, "report", "--json", tmp_path / "run"]))["runs"]
    [mean] = [port["to_device"]["mean_bytes_per_second"] / 1e6 for port in run["ports"] if port["name"] == "card4"]
    for page, tolerance in ((page_of(tmp_path / "run"), 0.002), (page_of(tmp_path / "run", 0,
                                                                         run["seconds"] - 0.03), 0.25)):
        shown = [text for text in page["means"] if text.startswith("card4")][1]  # the first chart is of the other way
        assert float(shown.removeprefix("card4").replace(",", "")) == pytest.approx(mean, rel=tolerance)


def longest_pause(recording):
    """The start and end of the longest time in which no device read a tenth of the highest rate."""
    steps, columns = [], []
    for entry in entries_of(recording):
        columns = entry.get("columns", columns)
        if "values" in entry:
            steps.append((entry, sum(value or 0 for name, value in zip(columns, entry["values"])
                                     if re.fullmatch("device/.*/from_device", name))))
    highest = max(rate for _, rate in steps)
    assert highest > 10
    pause = max(re.finditer("_+", "".join("_" if rate < highest / 10 else "#" for _, rate in steps)),
                key=lambda found: len(found[0]))
    return steps[pause.start()][0]["from"], steps[pause.end() - 1][0]["until"]


def test_selecting_a_dip_lists_the_function_that_ran_instead_of_reading(binary, page_of, tmp_path):
    if subprocess.call([need("perf"), "record", "--quiet", "-o", tmp_path / "data", "true"]) != 0:
        pytest.skip("perf may not sample this user's processes")
    sysfs = Sysfs(tmp_path)
    sysfs.add_drive("0000:17:00.0", "0000:18:00.0", "nvme0")
    sysfs.add_disk("0000:18:00.0", "nvme0n1")
    result = subprocess.run([binary, "record", *sysfs.flags, "-o", tmp_path / "run", "--",
                             binary.parents[1] / "tests/read_and_spin", sysfs.root / "block/nvme0n1/stat"],
                            capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    start, end = longest_pause(tmp_path / "run")
    functions = page_of(tmp_path / "run", start, end)["functions"]
    # Other tests may keep the other CPUs just as busy.
    own = [row for row in functions if "read_and_spin" in row]
    assert re.match(r"\s*spin_between_reads\s+read_and_spin\s+\d+ %\s+\d", own[0]), functions
