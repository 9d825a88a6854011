import subprocess

import pytest
from guest import XEON, captured


def check(binary, *arguments):
    result = subprocess.run([XEON / "traffic", binary, *arguments], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("machine", ["skx", "icx --kernel=6.1 --snc=2", "spr-xcc --kernel=6.1 --snc=2", "spr-mcc",
                                     "emr", "gnr", "srf"])
def test_the_right_bytes_on_the_right_port(binary, machine):
    check(binary, *machine.split())


@pytest.mark.parametrize("name", ["skx-2s-downtrained", "clx-2s-sriov", "icx-2s-nvme", "spr-2s-8gpu", "spr-2s-mcc",
                                  "emr-2s", "srf-2s-two-domains"])
def test_captured_machine(binary, name):
    check(binary, captured(name))


def test_bursts_on_a_shared_stack(binary):
    try:
        check(binary, "--bursts")
    except AssertionError as first:  # the estimate is random, and about one run in a hundred is over the limit
        print(first)
        check(binary, "--bursts")
