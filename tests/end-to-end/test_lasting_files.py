"""No failure of the disk, and no other run, costs a file."""
import itertools
import json
import os
import subprocess

import pytest
from daemons import ROOT, Daemon, wait_for
from sysfs import Sysfs

EARLIER = "the earlier file\n"


@pytest.fixture(scope="module")
def failing_disk(tmp_path_factory):
    library = tmp_path_factory.mktemp("disk") / "failing.so"
    subprocess.run(["cc", "-shared", "-fPIC", ROOT / "tests/support/failing_disk.c", "-o", library], check=True)
    return library


@pytest.fixture
def sysfs(folder):
    made = Sysfs(folder)
    for number in range(2):
        made.add_drive(f"0000:{number}2:01.0", f"0000:{number}3:00.0", f"nvme{number}")
    return made


def spoiled_runs(command, folder, library, killing, prepare):
    """Runs the command with its first call spoiled, then with its second, and so on for as many as it makes."""
    for call in itertools.count(1):
        prepare()
        spoiling = {"LD_PRELOAD": str(library), "SPOIL_CALL": str(call)}
        spoiling |= {"SPOIL_BY_KILLING": "1"} if killing else {}
        result = subprocess.run(command, cwd=folder, env=os.environ | spoiling, capture_output=True, text=True,
                                check=False)
        if "spoiled" not in result.stderr:
            assert result.returncode == 0 and call > 3, result.stderr
            return
        assert result.returncode != 0 and (killing or "No space left" in result.stderr), result.stderr
        yield


def remember_devices(binary, sysfs, folder):
    with Daemon(binary, *sysfs.flags, "--path.state", folder):
        wait_for((folder / "devices.json").exists)
    return (folder / "devices.json").read_text()


@pytest.mark.parametrize("killing", [False, True])
@pytest.mark.parametrize("words, name, ending", [
    ("check SYSFS --save", "good.json", "}\n"), ("capture --demo", "machine.json", "}\n"),
    ("report run.pciemon --html", "page.html", "</html>\n"),
    ("stat --demo --count 1 --interval 100ms --prometheus -o", "job.prom", "\n"),
    ("verify SYSFS --report", "report.json", "}\n")])
def test_the_earlier_file_or_the_whole_new_one_is_in_place(binary, sysfs, folder, failing_disk, killing, words, name,
                                                           ending):
    if words.startswith("verify") and os.geteuid() != 0:
        pytest.skip("verify takes root")
    subprocess.run([binary, "record", "--demo", "--", "true"], cwd=folder, check=True)
    command = [binary, *words.replace("SYSFS", " ".join(sysfs.flags)).split(), name]
    for _ in spoiled_runs(command, folder, failing_disk, killing, lambda: (folder / name).write_text(EARLIER)):
        text = (folder / name).read_text()
        assert text == EARLIER or (text.endswith(ending) and len(text) > 200)


@pytest.mark.parametrize("killing", [False, True])
def test_accept_leaves_the_earlier_list_or_the_new_one(binary, sysfs, folder, failing_disk, killing):
    earlier, file = remember_devices(binary, sysfs, folder), folder / "devices.json"
    sysfs.remove("0000:13:00.0")
    command = [binary, "accept", *sysfs.flags, "--path.state", folder, "/dev/nvme1n1"]
    for _ in spoiled_runs(command, folder, failing_disk, killing, lambda: file.write_text(earlier)):
        assert file.read_text() == earlier or len(json.loads(file.read_text())["devices"]) == 1


@pytest.mark.parametrize("killing", [False, True])
def test_record_keeps_the_earlier_recording(binary, folder, failing_disk, killing):
    def prepare():
        for file in folder.iterdir():
            file.unlink()
        (folder / "run.pciemon").write_text(EARLIER)
    for _ in spoiled_runs([binary, "record", "--demo", "--duration=10ms"], folder, failing_disk, killing, prepare):
        assert EARLIER in [file.read_text() for file in folder.iterdir()]


def test_recordings_that_start_together_or_through_a_link_destroy_none(binary, folder):
    (folder / "monday").write_text(EARLIER)
    (folder / "latest").symlink_to("monday")
    runs = [subprocess.Popen([binary, "record", "--demo", "-o", "latest", "--", "sleep", "0.5"], cwd=folder)
            for _ in range(4)]
    assert [run.wait() for run in runs] == [0] * 4
    texts = [file.read_text() for file in folder.glob("monday*")]
    assert EARLIER in texts and sorted(text.count("exit_status") for text in texts) == [0, 1, 1, 1, 1]


def test_record_says_so_if_its_folder_has_vanished(binary, folder):
    (folder / "runs").mkdir()
    result = subprocess.run([binary, "record", "--demo", "-o", "runs/a", "--", "rm", "-r", "runs"], cwd=folder,
                            capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr) == (1, "pciemon: runs/a was removed while it was being written\n")


@pytest.mark.parametrize("old, new", [('"slot": ""', '"slot": "",'), ('"format_version": 2', '"format_version": 99')])
def test_a_damaged_list_of_devices_fails_check_and_is_left_alone(binary, sysfs, folder, old, new):
    damaged = remember_devices(binary, sysfs, folder).replace(old, new)
    (folder / "devices.json").write_text(damaged)
    result = subprocess.run([binary, "check", *sysfs.flags, "--path.state", folder], capture_output=True, text=True,
                            check=False)
    assert result.returncode == 2 and "devices.json" in result.stderr and "json.exception" not in result.stderr
    with Daemon(binary, *sysfs.flags, "--path.state", folder) as daemon:
        daemon.wait_for_log("devices.json")
    assert (folder / "devices.json").read_text() == damaged


def test_a_list_that_is_damaged_and_then_removed_is_written_again(binary, sysfs, folder):
    with Daemon(binary, *sysfs.flags, "--path.state", folder) as daemon:
        wait_for((folder / "devices.json").exists)
        (folder / "devices.json").write_text("{")
        daemon.wait_for_log("devices.json")
        (folder / "devices.json").unlink()
        wait_for((folder / "devices.json").exists)


def test_a_failed_write_of_the_state_is_tried_again(binary, sysfs, folder):
    (folder / "state").mkdir(mode=0o555)
    with Daemon(binary, *sysfs.flags, "--path.state", folder / "state") as daemon:
        daemon.wait_for_log("cannot write")
        (folder / "state").chmod(0o777)
        wait_for((folder / "state/devices.json").exists)
