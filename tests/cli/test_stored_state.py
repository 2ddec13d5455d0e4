"""What release 1.0.0 left on disk, built here byte by byte, still serves a later run."""

import os
import struct

import numpy as np
import pytest
from analytic import Scan, body_with_beads, write_views

SCAN = Scan(columns=32, rows=8, axis_column=16.5)
KNOWN = ["--sod=150", "--sdd=300", "--pixel=1", "--arc=360", "--size=32,32,8", "--device=cpu"]
ALIGNED = ["--direction=cw", "--axis-column=16.5"]
SETTINGS = """# Stated
input = {input}
raw-type = f32
values = line-integral
sod = 150
sdd = 300
pixel = 1, 1
detector-size = 32,8
arc = 360
{aligned}size = 32,32,8

# From the scan's own files
views = 120

# Defaults
filter = ram-lak
cutoff = 1
precision = fast
"""


def fnv(data):
    number = 0xCBF29CE484222325
    for byte in data:
        number = (number ^ byte) * 0x100000001B3 % 2**64
    return number


def fingerprint(path, aligned):
    lines = "direction = cw\naxis-column = 16.5\n" if aligned else ""
    settings = SETTINGS.format(input=path.resolve(), aligned=lines)
    views, (seconds, nanoseconds) = path.read_bytes(), divmod(os.stat(path).st_mtime_ns, 10**9)
    middle = views[len(views) // 2 - 4096 :][:8192]
    images = b"scan.dat\0" + struct.pack("<3q", len(views), seconds, nanoseconds) + middle
    return fnv(b"1.0.0\0" + settings.encode() + b"\0" + bytes(4)) ^ fnv(images) | 1


@pytest.fixture
def command(tmp_path):
    return ["reconstruct", *write_views(tmp_path, SCAN.project(body_with_beads(6))), *KNOWN]


@pytest.mark.parametrize("aligned", [ALIGNED, []], ids=["stated", "measured"])
def test_an_interrupted_run_keeps_its_slices_unless_they_would_not_match(
    fdk, tmp_path, command, aligned
):
    label = struct.pack(
        "<16sQ3q", b"fdk journal 1\n", fingerprint(tmp_path / "scan.dat", aligned), 32, 32, 8
    )
    (tmp_path / "out.raw.fdk-journal").write_bytes(label.ljust(128, b"\0") + b"###.....")
    np.full((8, 32, 32), 7, "<f4").tofile(tmp_path / "out.raw.fdk-partial")
    messages = fdk(*command, *aligned, "-o", "out.raw", "--resume").stderr
    fdk(*command, *aligned, "-o", "whole.raw")
    resumed, whole = (
        np.fromfile(tmp_path / f"{n}.raw", "<f4").reshape(8, -1) for n in ("out", "whole")
    )
    kept = 3 if aligned else 0
    assert (resumed[:kept] == 7).all()
    assert np.abs(resumed[kept:] - whole[kept:]).max() < 1e-4 * whole.max()
    assert ("another release" in messages) == (not aligned)


def test_a_finished_output_is_left_alone(fdk, tmp_path, command):
    volume = np.full((8, 32, 32), 7, "<f4").tobytes()
    (tmp_path / "out.raw").write_bytes(volume)
    (tmp_path / "out.mhd").write_text("ElementDataFile = out.raw\n")
    seal = f"# Fingerprint {fingerprint(tmp_path / 'scan.dat', False):016x}, {len(volume)} bytes\n"
    (tmp_path / "out.fdk.ini").write_text("# Written by fdk with out.raw\n" + seal)
    fdk(*command, "-o", "out.raw", "--resume")
    assert (tmp_path / "out.raw").read_bytes() == volume
