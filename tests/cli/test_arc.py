"""A turn of 360 degrees that nobody stated, as checked against the pixels."""

import re

import numpy as np
import pytest
import tifffile
from alignment_cases import align, noisy, rods_and_beads, unaligned
from analytic import (
    BODY_MU,
    Ellipsoid,
    Scan,
    ball,
    body_with_beads,
    read_volume,
    rod,
    turn,
    write_views,
)


def without_angles(folder, scan, solids, photons=1e5):
    return unaligned(folder, scan, noisy(scan.project(solids), photons))[:-1]


def recorded_steps(fdk, folder, *arguments):
    fdk("reconstruct", *arguments, "-o", "out.raw", "--force", "--device=cpu", "--size=8,8,1")
    record = (folder / "out.fdk.ini").read_text()
    return [float(step) for step in re.findall(r"^angle-step = (\S+)", record, re.MULTILINE)]


@pytest.mark.parametrize("subset", [[], ["--view-stride=7"]], ids=["all", "subset"])
@pytest.mark.parametrize(
    ("views", "repeated"), [(60, False), (61, True), (720, False), (721, True)]
)
def test_a_last_view_that_repeats_the_first_is_noticed(fdk, tmp_path, views, repeated, subset):
    scan = Scan(rows=4, angles=np.linspace(0, 360, views, endpoint=repeated))
    arguments = without_angles(tmp_path, scan, rods_and_beads(19))
    steps = recorded_steps(fdk, tmp_path, *arguments, *subset)
    assert steps == ([360 / (views - 1)] if repeated else [])


@pytest.mark.parametrize(("views", "repeated"), [(9, True), (9, False), (361, True), (361, False)])
def test_a_repeat_is_told_from_a_step_in_few_views_and_in_noise(fdk, tmp_path, views, repeated):
    scan = Scan(rows=1, angles=np.linspace(0, 360, views, endpoint=repeated))
    arguments = without_angles(tmp_path, scan, rods_and_beads(19), 1e4)
    assert recorded_steps(fdk, tmp_path, *arguments) == ([360 / (views - 1)] if repeated else [])


@pytest.mark.parametrize("offset", [2.3, -30], ids=["full fan", "half fan"])
@pytest.mark.parametrize(
    ("views", "arc"), [(36, 350), (48, 375), (90, 355), (180, 365), (720, 357), (720, 363)]
)
def test_an_arc_near_a_full_turn_is_measured_and_refused(fdk, tmp_path, views, arc, offset):
    scan = Scan(rows=4, angles=turn(views, arc), axis_column=47.5 + offset, direction="ccw")
    arguments = without_angles(tmp_path, scan, rods_and_beads(19 + abs(offset) / 3))
    message = fdk("align", *arguments, "--threads=1", status=2).stderr
    assert "--arc" in message
    assert abs(float(re.search(r"measures (\S+)", message)[1]) - arc) < 1
    assert fdk("align", *arguments, "--threads=5", status=2).stderr == message


def gear(teeth):
    places = 15 * np.exp(2j * np.pi * np.arange(teeth) / teeth)
    return [rod(BODY_MU, 14), *(rod(0.03, 1.5, place.real, place.imag) for place in places)]


def porous_core():
    """So near the axis that its outline moves no more than a drift might move it."""
    random = np.random.default_rng(1)
    places = 15 * np.sqrt(random.random(60)) * np.exp(2j * np.pi * random.random(60))
    pores = [(place.real, place.imag, random.uniform(-2, 2)) for place in places]
    return [rod(BODY_MU, 19, 0.3, 0.2), *(ball(-0.8 * BODY_MU, pore, 0.6) for pore in pores)]


SAMPLES = {
    "porous": porous_core(),
    "beads": rods_and_beads(19),
    "round": [rod(BODY_MU, 19)],
    "lone ball": [ball(BODY_MU, (4, 3, 0), 9)],
    "gear": gear(24),
    "truncated": rods_and_beads(33),
}


@pytest.mark.parametrize("views", [12, 18, 72, 720])
@pytest.mark.parametrize("sample", SAMPLES)
def test_a_full_turn_passes_though_the_sample_and_the_beam_drift(fdk, tmp_path, sample, views):
    time = np.arange(views) / views
    shifts = np.stack([0.8 * time + 0.2 * np.sin(4 * np.pi * time), 0.5 * time], 1)
    scan = Scan(rows=8, angles=turn(views), shifts=shifts, axis_column=49.2, roll=1)
    drifting = noisy(scan.project(SAMPLES[sample]), 1e5) + 0.03 * time[:, None, None]
    scan.shifts = None
    assert recorded_steps(fdk, tmp_path, *unaligned(tmp_path, scan, drifting)[:-1]) == []


def test_the_measured_disc_has_both_ends_though_it_turned_a_little_short(fdk, tmp_path, test_data):
    sinogram = tifffile.imread(test_data / "scans/acrylic-disc/sinogram.tif")
    geometry = ["--sod=410.66", "--sdd=553.74", "--pixel=0.2"]
    arguments = [*write_views(tmp_path, sinogram[:, None]), *geometry]
    assert recorded_steps(fdk, tmp_path, *arguments) == [0.5]
    as_published = ["--axis-column=279.5", "--size=512,512,1"]
    fdk("reconstruct", *arguments, *as_published, "-o", "out.raw", "--force", "--device=cpu")
    reference = tifffile.imread(test_data / "scans/acrylic-disc/reference_slice.tif")
    volume = read_volume(tmp_path / "out.raw")
    inside = volume.inside(rod(0, 255 * volume.voxel[0]))[0]
    assert np.sqrt(np.mean((volume.values[0] - reference)[inside] ** 2)) < 0.0002


@pytest.mark.parametrize("arc", [180, 200, 270, 345, 400, 720])
def test_another_arc_is_never_taken_for_a_full_turn(fdk, tmp_path, arc):
    scan = Scan(rows=4, angles=turn(180, arc))
    symmetric = [Ellipsoid(BODY_MU, (0, 0, 0), (19, 12, np.inf))]
    for solids in (rods_and_beads(19), symmetric):
        arguments = without_angles(tmp_path, scan, solids)
        assert "--arc" in fdk("reconstruct", *arguments, "-o", "out.raw", status=2).stderr


@pytest.mark.parametrize("arc", [180, 200, 240, 270, 300, 540])
def test_pores_show_another_arc_though_the_outline_passes_for_a_drift(fdk, tmp_path, arc):
    arguments = without_angles(tmp_path, Scan(rows=8, angles=turn(120, arc)), porous_core())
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
