"""A decimal-comma locale changes nothing, in the program or in a host of the library."""

import os
import shutil
import subprocess
import sys

import pytest
from analytic import Scan, body_with_beads, write_views
from conftest import FDK, sanitized

SETTINGS = {"sod": "150.5", "sdd": "300.25", "pixel": "1.25", "arc": "360", "device": "cpu"}
HOST = f"""
import ctypes, locale, sys
locale.setlocale(locale.LC_ALL, "")
assert locale.localeconv()["decimal_point"] == ","
library = ctypes.CDLL(sys.argv[1])
library.fdk_create.restype = ctypes.c_void_p
context = ctypes.c_void_p(library.fdk_create())
for key, value in {SETTINGS}.items():
    assert library.fdk_set(context, key.encode(), value.encode()) == 0
sys.exit(library.fdk_reconstruct_files(context, b"scan.ini", b"v.raw"))
"""


def test_a_decimal_comma_locale_changes_no_file(fdk, tmp_path):
    make = ["localedef", "-i", "de_DE", "-f", "UTF-8", tmp_path / "de_DE.UTF-8"]
    if not shutil.which("localedef") or subprocess.run(make, capture_output=True).returncode:
        pytest.skip("the German locale's source is not installed")
    german = {"LOCPATH": str(tmp_path), "LC_ALL": "de_DE.UTF-8"}
    name, *layout = write_views(tmp_path, Scan(rows=8).project(body_with_beads(19)))
    lines = [f"input={name}", *(option.removeprefix("--") for option in layout), "roll=0.5"]
    (tmp_path / "scan.ini").write_text("\n".join(lines))

    def take_files():
        files = {path.name: path.read_bytes() for path in tmp_path.glob("v.*")}
        for written in files:
            (tmp_path / written).unlink()
        return files

    job = ["reconstruct", "scan.ini", *(f"--{k}={v}" for k, v in SETTINGS.items()), "-o", "v.raw"]
    fdk(*job, env={"LC_ALL": "C"})
    expected = take_files()
    assert b"sod = 150.5" in expected["v.fdk.ini"]
    fdk(*job, env=german)
    assert take_files() == expected
    if sanitized():  # Python cannot load such a library
        return
    host = [sys.executable, "-c", HOST, FDK.parent / "libfdk.so.1"]
    subprocess.run(host, cwd=tmp_path, env=os.environ | german, check=True)
    assert take_files() == expected
