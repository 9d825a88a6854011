"""Configuring the source on hosts that have only a part of an optional dependency."""
import os
import subprocess

from daemons import ROOT

MPICXX_WITHOUT_HEADERS = """#!/bin/sh
case $1 in
  *showme:compile) echo -I/nonexistent/include ;;
  *showme:link) echo -lm ;;
  *) exit 1 ;;
esac
"""


def test_an_mpi_runtime_without_headers_leaves_out_only_its_program(tmp_path):
    for name in ("mpicxx", "mpiexec"):
        (tmp_path / name).write_text(MPICXX_WITHOUT_HEADERS)
        (tmp_path / name).chmod(0o755)
    result = subprocess.run(["cmake", "-S", ROOT, "-B", tmp_path / "build", "-G", "Ninja"], text=True,
                            capture_output=True, env={**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert result.returncode == 0, result.stderr
    assert "pciemon-mpi-fft is left out, because mpicxx finds no mpi.h" in result.stdout
