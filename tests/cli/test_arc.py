"""A turn of 360 degrees that nobody stated, as checked against the pixels."""

import re

import numpy as np
import pytest
from alignment_cases import align, noisy, rods_and_beads, unaligned
from analytic import BODY_MU, Ellipsoid, Scan, body_with_beads, turn


def without_angles(folder, scan, solids):
    return unaligned(folder, scan, noisy(scan.project(solids), 1e5))[:-1]


@pytest.mark.parametrize("subset", [[], ["--view-stride=7"]], ids=["all", "subset"])
@pytest.mark.parametrize(
    ("views", "repeated"), [(60, False), (61, True), (720, False), (721, True)]
)
def test_a_last_view_that_repeats_the_first_is_noticed(fdk, tmp_path, views, repeated, subset):
    scan = Scan(rows=4, angles=np.linspace(0, 360, views, endpoint=repeated))
    arguments = without_angles(tmp_path, scan, rods_and_beads(19))
    fdk("reconstruct", *arguments, *subset, "-o", "out.raw", "--device=cpu", "--size=8,8,1")
    steps = re.findall(r"^angle-step = (\S+)", (tmp_path / "out.fdk.ini").read_text(), re.MULTILINE)
    assert list(map(float, steps)) == ([360 / (views - 1)] if repeated else [])


@pytest.mark.parametrize("arc", [180, 200, 270, 345, 400, 720])
def test_another_arc_is_never_taken_for_a_full_turn(fdk, tmp_path, arc):
    scan = Scan(rows=4, angles=turn(180, arc))
    symmetric = [Ellipsoid(BODY_MU, (0, 0, 0), (19, 12, np.inf))]
    for solids in (rods_and_beads(19), symmetric):
        arguments = without_angles(tmp_path, scan, solids)
        assert "--arc" in fdk("reconstruct", *arguments, "-o", "out.raw", status=2).stderr


def test_a_fixed_pattern_is_not_taken_for_another_arc(fdk, tmp_path):
    scan, random = Scan(rows=8, axis_column=49.2), np.random.default_rng(1)
    pattern = random.normal(0, 0.1, 96) + random.normal(0, 0.1, (8, 96))
    arguments = unaligned(tmp_path, scan, scan.project(body_with_beads(19, 0)) + pattern)[:-1]
    (column, _, _), confidences = align(fdk, *arguments)
    assert confidences[0] != "high" or abs(column - 49.2) < 0.5


def test_one_view_is_no_turn(fdk, tmp_path):
    arguments = without_angles(tmp_path, Scan(angles=turn(1)), body_with_beads(19))
    assert "one view" in fdk("reconstruct", *arguments, "-o", "out.raw", status=2).stderr
