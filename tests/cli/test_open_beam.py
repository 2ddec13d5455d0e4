"""The open beam with no flat field: evened out or refused if it is uneven, and never a shadow."""

import re
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from analytic import BODY_MU, Ellipsoid, Scan, ball, body_with_beads, read_volume, rod, turn
from stated_scan import reconstructor

SCAN = Scan(rows=48, angles=turn(48))
BODY = body_with_beads(17)
FITTED = "profile fitted to the air"
ACROSS, DOWN = np.meshgrid(np.linspace(-1, 1, 96), np.linspace(-0.5, 0.5, 48))
BEAMS = {
    "inverse square": (1 + 0.15 * (ACROSS**2 + DOWN**2)) ** -1.5,
    "optics": 1 - 0.22 * ((ACROSS - 0.1) ** 2 + (DOWN + 0.1) ** 2),
    "heel across": np.exp(0.25 - 1 / (3 + ACROSS)),
    "heel down": np.exp(0.4 - 1 / (2 + DOWN)),
}


@pytest.fixture
def reconstruct(fdk, tmp_path):
    return reconstructor(fdk, tmp_path, SCAN)


def counts(solids, beam=1.0, photons=None, scan=SCAN):
    mean = (photons or 40000) * beam * np.exp(-scan.project(solids))
    return (np.random.default_rng(1).poisson(mean) if photons else np.rint(mean)).astype("u2")


def error_in_body(volume, truth):
    return np.sqrt(np.mean((volume.values - truth.values)[truth.inside(BODY[0])] ** 2)) / BODY_MU


@pytest.mark.parametrize("photons", [None, 5000])
@pytest.mark.parametrize("name", BEAMS)
def test_an_uneven_beam_gives_the_volume_of_its_flat_field(reconstruct, tmp_path, name, photons):
    views = counts(BODY, BEAMS[name], photons)
    tifffile.imwrite(tmp_path / "open.tif", ((photons or 40000) * BEAMS[name]).astype("f4"))
    truth, _ = reconstruct(views, "--flat=open.tif")
    volume, messages = reconstruct(views)
    assert FITTED in messages
    assert "truncation" not in messages
    assert error_in_body(volume, truth) < 0.02


def test_a_small_sample_that_circles_the_axis_gets_its_beam_fitted(reconstruct, tmp_path):
    pin = rod(0.1, 3, 12)
    views = counts([pin], BEAMS["optics"], 20000)
    tifffile.imwrite(tmp_path / "open.tif", (20000 * BEAMS["optics"]).astype("f4"))
    truth, _ = reconstruct(views, "--flat=open.tif")
    volume, messages = reconstruct(views)
    assert FITTED in messages
    assert np.abs(volume.values - truth.values)[truth.inside(pin)].max() < 0.01 * pin.mu


def test_the_profile_goes_with_flicker_a_dark_field_and_a_blank_border(
    reconstruct, tmp_path, device
):
    border = np.where(abs(ACROSS) > 0.95, 0, 1)
    flicker = np.random.default_rng(2).uniform(0.9, 1.1, (48, 1, 1))
    truth, _ = reconstruct(counts(BODY, border), "--i0=40000", device=device)
    tifffile.imwrite(tmp_path / "offset.tif", np.full((48, 96), 900, "u2"))
    views = counts(BODY, BEAMS["optics"] * border * flicker) + 900
    assert error_in_body(reconstruct(views, "--dark=offset.tif", device=device)[0], truth) < 0.02


def test_a_fitted_run_repeats_from_its_record_however_it_is_split(fdk, reconstruct, tmp_path):
    volume, _ = reconstruct(counts(BODY, BEAMS["optics"], 5000))
    for options, bound in (([], 0), (["--slabs=5", "--threads=1"], 1e-4)):
        again = ["out.fdk.ini", "--device=cpu", "-o", "again.raw", "--force", *options]
        assert FITTED in fdk("reconstruct", *again).stderr
        difference = read_volume(tmp_path / "again.raw").values - volume.values
        assert np.abs(difference).max() <= bound * volume.values.max()


def test_uneven_air_on_one_side_only_asks_for_a_flat_field(reconstruct):
    scan = replace(SCAN, axis_column=10.5)
    views = counts([rod(BODY_MU / 4, 36)], BEAMS["optics"], 5000, scan)
    message = reconstruct(views, scan=scan, status=2)[1]
    assert "open beam is uneven" in message
    assert "--flat, or --i0" in message
    assert FITTED not in reconstruct(views, "--i0=5000", scan=scan)[1]


def test_a_mild_slope_on_one_side_keeps_one_level(reconstruct):
    scan = replace(SCAN, axis_column=74.5)
    views = counts([rod(BODY_MU, 22)], BEAMS["inverse square"] ** 0.3, 20000, scan)
    assert FITTED not in reconstruct(views, scan=scan)[1]


@pytest.mark.parametrize("photons", [None, 10000])
@pytest.mark.parametrize(
    "solids",
    [
        [rod(BODY_MU, 22)],
        [rod(BODY_MU, 8), rod(0.05, 19), rod(-0.05, 17.5)],
        [ball(BODY_MU, (3, 0, -2), 8), Ellipsoid(0.004, (0, 0, 12), (40, 40, 4))],
        [rod(BODY_MU, 12), rod(0.001, 20)],
        [Ellipsoid(BODY_MU, (0, 0, 0), (30, 10, np.inf))],
    ],
    ids=["narrow air", "tube", "holder", "foam", "plate"],
)
def test_an_even_beam_keeps_one_level(reconstruct, solids, photons):
    assert FITTED not in reconstruct(counts(solids, photons=photons))[1]


@pytest.mark.parametrize("seed", range(4))
def test_the_rim_of_a_turning_sample_is_not_taken_for_the_beam(reconstruct, seed):
    scan = Scan(columns=128, rows=32, angles=turn(48), axis_column=121)
    solid = Ellipsoid(0.01, (seed, 2, 0), (42, 28 + 2 * seed, np.inf))
    views = counts([solid], photons=10000, scan=scan)
    assert FITTED not in reconstruct(views, scan=scan)[1]


@pytest.mark.parametrize("sides", [(29, 26), (31, 27)])
def test_air_in_the_corners_alone_gives_the_level(reconstruct, sides):
    scan = Scan(columns=192, rows=144, angles=turn(24), pixel=(0.5, 0.5))
    views = counts([Ellipsoid(BODY_MU, (0, 0, 0), (*sides, 26))], photons=10000, scan=scan)
    level = re.search(r"open-beam level: ([\d.]+)", reconstruct(views, scan=scan)[1])[1]
    assert float(level) == pytest.approx(10000, rel=0.005)


@pytest.mark.parametrize("photons", [None, 3000])
@pytest.mark.parametrize("fields", [1.5, 2.5, 4])
def test_the_middle_of_a_wide_cylinder_is_not_air(reconstruct, fields, photons):
    radius = 24 * fields
    views = counts([rod(0.5 / radius, radius, 1, 2), *BODY[1:]], photons=photons)
    assert "no air" in reconstruct(views, status=2)[1]


@pytest.mark.parametrize("crop", ["0,0,150,150", "0,60,150,30", "20,40,110,110", "25,80,100,60"])
def test_the_glare_around_the_measured_bones_is_no_wide_sample(fdk, test_data, crop):
    scan = [test_data / "scans/bones-short-scan/projections", "--sod=500", "--sdd=500", "--pixel=1"]
    options = ["--angle-step=0.8", f"--crop={crop}", "--size=8,8,1", "--device=cpu"]
    assert "measured in air" in fdk("reconstruct", *scan, *options, "-o", "out.raw").stderr
