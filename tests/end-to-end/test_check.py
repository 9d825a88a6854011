"""check on captures of the demo. tests/virtual-xeon/test_check.py has it with real loads."""
import json
import subprocess

import pytest

DRIVE, NARROWED_NIC, IDLE_GPU = "0000:92:00.0", "0000:c1:00.0", "0000:a1:00.0"


class Node:
    def __init__(self, binary, folder):
        self.binary, self.folder = binary, folder
        self.capture = json.loads(subprocess.check_output([binary, "capture", "--demo"]))

    def set_file(self, address, name, text):
        self.capture["sysfs"]["files"][f"bus/pci/devices/{address}/{name}"] = text

    def remove(self, address):
        sysfs = self.capture["sysfs"]
        sysfs["folders"]["bus/pci/devices"].remove(address)
        for kind, entries in sysfs.items():
            sysfs[kind] = {path: value for path, value in entries.items() if address not in path}

    def check(self, *arguments):
        (self.folder / "machine.json").write_text(json.dumps(self.capture))
        return subprocess.run([self.binary, "check", "--capture=machine.json", *arguments], cwd=self.folder,
                              capture_output=True, text=True, check=False)

    def failures(self, *arguments):
        result = self.check("--json", *arguments)
        report = json.loads(result.stdout)
        assert result.returncode == int(not report["passed"])
        return [(row["subject"], row["check"], row["found"]) for row in report["checks"] if row["result"] == "failed"]


@pytest.fixture
def node(binary, tmp_path):
    """A good one, whose baseline is good.json."""
    made = Node(binary, tmp_path)
    for end in (NARROWED_NIC, "0000:c0:01.0"):
        made.set_file(end, "current_link_width", "8")
    assert made.check("--save=good.json").returncode == 0
    return made


def test_a_node_that_fails_is_no_baseline(binary, tmp_path):
    result = Node(binary, tmp_path).check("--save=good.json")
    assert result.returncode == 1 and not (tmp_path / "good.json").exists()
    assert f"The node FAILED, because of:\n  eth1 in slot 6 ({NARROWED_NIC}, Ethernet" in result.stdout


def test_a_good_node_passes_and_a_resting_gpu_is_not_judged(node):
    result = node.check("good.json")
    assert result.returncode == 0 and "The node passed." in result.stdout
    assert [line.split()[0] for line in result.stdout.splitlines() if IDLE_GPU in line] == ["skipped"] * 2


def test_a_gpu_that_rests_with_fewer_lanes_than_the_good_nodes_fails(node):
    for end in (IDLE_GPU, "0000:a0:01.0"):
        node.set_file(end, "current_link_width", "4")
    assert node.failures() == []
    assert node.failures("good.json") == [(f"card2 in slot 4 ({IDLE_GPU})", "link", "Gen1 x4")]


def test_a_drive_without_its_disk_fails(node):
    node.capture["sysfs"]["files"]["block/nvme1n1/size"] = "0"
    assert node.failures("good.json") == [(f"nvme1 in slot 11 ({DRIVE})", "disks", "0")]
    assert "not measured: it has no disk" in node.check().stdout


def test_saving_loses_no_file(node, tmp_path):
    (tmp_path / "good.json").write_text("edited")
    assert node.check("--save=good.json").returncode == 0 and (tmp_path / "good.json.1").read_text() == "edited"
    (tmp_path / "link").symlink_to("good.json")
    assert "not a plain file" in node.check("--save=link").stderr and (tmp_path / "link").is_symlink()


@pytest.mark.parametrize("arguments", [[""], ["--baseline", ""], ["--save", ""]])
def test_an_unset_variable_passes_no_node(node, arguments):
    result = node.check(*arguments)
    assert result.returncode == 2 and "is empty" in result.stderr


@pytest.mark.parametrize("name, text, found", [("current_link_width", "2", ("link", "Gen4 x2")),
                                               ("current_link_speed", "8.0 GT/s PCIe", ("link", "Gen3 x4")),
                                               ("device", "0xa808", ("model", "144d:a808"))])
def test_what_differs_is_named(node, name, text, found):
    node.set_file(DRIVE, name, text)
    assert node.failures("good.json") == [(f"nvme1 in slot 11 ({DRIVE})", *found)]


def test_a_slot_that_is_slower_than_the_good_nodes_fails_only_against_the_baseline(node):
    for end, name in (("0000:90:03.0", "max_link_width"), (DRIVE, "current_link_width")):
        node.set_file(end, name, "2")
    assert node.failures() == [] and len(node.failures("good.json")) == 1


def test_a_missing_drive_is_named(node):
    node.remove(DRIVE)
    assert node.failures("good.json") == [(f"nvme1 in slot 11 ({DRIVE})", "present", "missing")]


def test_a_ceiling_that_the_baseline_has_must_be_measured(node, tmp_path):
    baseline = json.loads((tmp_path / "good.json").read_text())
    next(device for device in baseline["devices"] if device["address"] == DRIVE)["bytes_per_second"] = 7e9
    (tmp_path / "good.json").write_text("\ufeff" + json.dumps(baseline, indent=1).replace("\n", "\r\n"))
    result = node.check("good.json", "--json")
    rows = json.loads(result.stdout)["checks"]
    [row] = [row for row in rows if row["result"] not in ("ok", "skipped")]
    assert (result.returncode, row["result"], row["check"]) == (2, "trouble", "alone") and len(rows) > 20
    assert "passed" not in node.check("good.json").stdout


def test_a_mistyped_trait_is_named(node, tmp_path):
    (tmp_path / "good.json").write_text((tmp_path / "good.json").read_text().replace('"numa"', '"nmua"', 1))
    result = node.check("good.json")
    assert result.returncode == 2 and "nmua" in result.stderr


@pytest.mark.parametrize("text, cause", [("", "not a baseline"), ('{"format_version": 4}', "upgrade it")])
def test_a_bad_baseline_fails_and_says_why(node, tmp_path, text, cause):
    (tmp_path / "good.json").write_text(text)
    result = node.check("good.json")
    assert result.returncode == 2 and cause in result.stderr


@pytest.mark.parametrize("name, text, failure", [("iommu_group/type", "identity", ("iommu", "passthrough")),
                                                 ("numa_node", "0", ("numa", "node 0"))])
def test_a_setting_that_differs_fails(node, name, text, failure):
    node.set_file(DRIVE, name, text)
    assert [row[1:] for row in node.failures("good.json")] == [failure]


def test_a_driver_that_failed_to_load_fails_with_a_baseline_and_beside_its_model(node):
    del node.capture["sysfs"]["links"][f"bus/pci/devices/{DRIVE}/driver"]
    assert [row[1:] for row in node.failures("good.json") + node.failures()] == [("driver", "none")] * 2


def test_a_baseline_of_format_1_judges_what_it_holds(node, tmp_path):
    baseline = json.loads((tmp_path / "good.json").read_text()) | {"format_version": 1}
    for entry in [*baseline["devices"], *(link for device in baseline["devices"] for link in device["links"])]:
        del entry["traits"]
    (tmp_path / "good.json").write_text(json.dumps(baseline))
    node.set_file(DRIVE, "numa_node", "0")
    node.set_file(DRIVE, "current_link_width", "2")
    assert [row[1] for row in node.failures("good.json")] == ["link"]


def test_strict_fails_what_was_skipped_and_a_script_can_tell_trouble_from_a_failed_node(node):
    assert node.failures("good.json") == [] and node.failures("good.json", "--strict")
    for flags, status in (([], 2), (["--strict"], 2)):
        result = node.check("nowhere.json", "--json", *flags)
        assert (result.returncode, json.loads(result.stdout)["result"]) == (status, "trouble")


def test_a_message_names_the_file_the_key_and_the_form(node, tmp_path):
    (tmp_path / "edited.json").write_text((tmp_path / "good.json").read_text().replace('"disks": 1', '"disks": "1"'))
    assert "edited.json: the key 'disks' has a wrong value; expected a whole number" in node.check("edited.json").stderr
    assert "it is a capture, and not a baseline" in node.check("machine.json").stderr
    assert "\x1b" not in node.check("\x1b[2J.json").stderr


def test_on_chip_functions_in_the_files_of_an_earlier_release_are_not_missing(binary, tmp_path):
    def run(*arguments):
        return subprocess.run([binary, *arguments, "--demo=epyc"], cwd=tmp_path,
                              capture_output=True, text=True, check=False)
    assert run("check", "--save=good.json").returncode == 0
    baseline = json.loads((tmp_path / "good.json").read_text())
    card = baseline["devices"][0]
    for port, status in (("0000:00:07.1", 0), ("0000:00:03.1", 1)):
        gone = card | {"port": port, "address": "0000:02:00.0", "vendor_id": 0x1022, "device_id": 0x14c9}
        (tmp_path / "old.json").write_text(json.dumps(baseline | {"devices": [*baseline["devices"], gone]}))
        assert run("check", "old.json").returncode == status
