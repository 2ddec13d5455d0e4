"""From pixels to line integrals: their kind, the open beam, bad pixels and optional corrections."""

import re
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from analytic import BODY_MU, Ellipsoid, Scan, body_with_beads, read_volume, rod, turn
from stated_scan import reconstructor

SCAN = Scan(rows=16)
BODY = body_with_beads(19, height=0.05)
OPEN_BEAM = 40000


@pytest.fixture
def reconstruct(fdk, tmp_path):
    return reconstructor(fdk, tmp_path, SCAN)


def counts(integrals, level=OPEN_BEAM):
    return np.rint(level * np.exp(-integrals)).astype("u2")


def largest_difference(volume, other):
    return np.abs(volume.values - other.values).max() / BODY_MU


def core_error(volume, radius=5):
    middle = len(volume.values) // 2
    return volume.values[middle][volume.inside(rod(0, radius))[middle]].mean() / BODY_MU - 1


@pytest.mark.parametrize(
    ("column", "thickness"), [(47.5, 0.02), (47.5, 1), (47.5, 6), (8.5, 0.02), (8.5, 1)]
)
def test_floats_are_told_apart_by_their_air(reconstruct, column, thickness):
    scan = replace(SCAN, axis_column=column, rows=8)
    integrals = thickness * scan.project(body_with_beads(19 if column > 40 else 33, height=0))
    expected, messages = reconstruct(integrals, scan=scan)
    assert "values: line integrals" in messages
    for level in (1, 3000):
        volume, messages = reconstruct(level * np.exp(-integrals), scan=scan)
        assert "values: intensities" in messages
        assert largest_difference(volume, expected) < 0.001 * thickness


def test_a_half_fan_that_is_level_on_both_sides_is_not_guessed(reconstruct):
    scan = replace(SCAN, axis_column=8.5, rows=8)
    views = np.exp(-scan.project([rod(6 * BODY_MU, 33)]))
    assert "--values" in reconstruct(views, scan=scan, status=2)[1]


def test_without_air_the_kind_and_the_level_are_asked_for(reconstruct):
    filling = SCAN.project([rod(BODY_MU, 35), *BODY[1:]])
    tube = SCAN.project([rod(BODY_MU, 40), rod(-BODY_MU, 26)])
    noise = np.random.default_rng(1).normal(0, 0.01, filling.shape).astype("f4")
    for integrals in (filling, filling + noise, tube):
        assert "--values" in reconstruct(integrals, status=2)[1]
        assert "--i0" in reconstruct(counts(integrals), status=2)[1]


def test_air_is_followed_through_drift_flicker_and_cover(reconstruct):
    integrals = SCAN.project(BODY)
    expected, _ = reconstruct(integrals)
    drift = OPEN_BEAM * np.linspace(1, 1.3, 120)[:, None, None]
    flicker = drift * np.random.default_rng(1).uniform(0.9, 1.1, drift.shape)
    for levels in (drift, flicker):
        volume, messages = reconstruct(counts(integrals, levels))
        assert largest_difference(volume, expected) < 0.003
        assert "truncation" not in messages

    holder = np.zeros_like(integrals)
    holder[20:40, :, :12] = holder[30:50, :, -12:] = 0.3
    plate = SCAN.project([Ellipsoid(BODY_MU, (0, 0, 0), (30, 10, np.inf))])
    for covered in (integrals + holder, plate):
        expected, _ = reconstruct(covered, "--values=line-integral")
        volume, messages = reconstruct(counts(covered, drift))
        assert largest_difference(volume, expected) < 0.01
        assert "wider than the detector" in messages


def test_air_above_a_wide_sample_or_in_a_thin_margin_is_enough(reconstruct):
    for solid in (Ellipsoid(BODY_MU, (0, 0, 3), (40, 40, 4)), rod(BODY_MU, 22.3)):
        _, messages = reconstruct(counts(SCAN.project([solid])))
        level = float(re.search(r"open-beam level: ([\d.]+)", messages)[1])
        assert abs(level / OPEN_BEAM - 1) < 1e-4


@pytest.mark.parametrize("photons", [100, 10000])
def test_noise_does_not_bias_the_air(reconstruct, photons):
    views = np.random.default_rng(1).poisson(photons * np.exp(-SCAN.project(BODY))).astype("u2")
    views[:, 7, 3], views[:, 8, 90] = 0, 65535
    _, messages = reconstruct(views)
    level = float(re.search(r"open-beam level: ([\d.]+)", messages)[1])
    assert abs(level - photons) < 0.03 * np.sqrt(photons)
    assert "truncation" not in messages


def test_a_run_with_measured_air_repeats_from_its_record(fdk, reconstruct, tmp_path):
    levels = OPEN_BEAM * np.linspace(1, 1.3, 120)[:, None, None]
    volume, _ = reconstruct(counts(SCAN.project(BODY), levels))
    fdk("reconstruct", "out.fdk.ini", "--device=cpu", "-o", "again.raw")
    assert largest_difference(read_volume(tmp_path / "again.raw"), volume) == 0


def test_flat_dark_and_i0_give_the_attenuation(reconstruct, tmp_path):
    random, integrals = np.random.default_rng(1), SCAN.project(BODY)
    expected, _ = reconstruct(integrals)
    dark, beam = random.uniform(900, 1100, (16, 96)), random.uniform(2e4, 4e4, (16, 96))
    tifffile.imwrite(tmp_path / "dark.tif", dark.astype("f4"))
    tifffile.imwrite(tmp_path / "flat.tif", (dark + beam).astype("f4"))
    cases = [
        (beam, ["--flat=flat.tif"]),
        (OPEN_BEAM - dark, [f"--i0={OPEN_BEAM}"]),
        (OPEN_BEAM, []),
    ]
    for response, options in cases:
        views = (dark + response * np.exp(-integrals)).astype("f4")
        volume, _ = reconstruct(views, "--dark=dark.tif", *options)
        assert largest_difference(volume, expected) < 0.001
    assert "no brighter" in reconstruct(views, "--flat=dark.tif", "--dark=flat.tif", status=3)[1]


def test_bad_pixels_are_repaired_and_leave_the_air_level_alone(reconstruct, tmp_path, device):
    integrals = SCAN.project(BODY)
    expected, _ = reconstruct(integrals)
    views = (100 + OPEN_BEAM * np.exp(-integrals)).astype("f4")
    views[:, 7, 4], views[3, 8, 40], views[5, 8, 90], views[9, 2, 50] = 0, 60, np.nan, -np.inf
    tifffile.imwrite(tmp_path / "dark.tif", np.full((16, 96), 100, "f4"))
    volume, messages = reconstruct(views, "--dark=dark.tif", device=device)
    assert largest_difference(volume, expected) < 0.02
    assert re.search(r"\b121 dead.*\b2 not finite", messages), messages


def test_a_sample_that_stops_the_beam_stays_finite(reconstruct):
    volume, _ = reconstruct(counts(SCAN.project([rod(BODY_MU, 19), rod(3, 4, 6)])))
    assert np.isfinite(volume.values).all()
    assert volume.values[volume.inside(rod(0, 2, 6))].mean() > 20 * BODY_MU


def test_only_a_side_that_should_see_air_counts_as_truncated(reconstruct):
    for column, radius, truncated in [(47.5, 23, False), (47.5, 25, True), (42, 24, False)]:
        scan = replace(SCAN, rows=4, axis_column=column)
        _, messages = reconstruct(
            scan.project([rod(BODY_MU, radius)]), "--values=line-integral", scan=scan
        )
        assert ("wider than the detector" in messages) == truncated


@pytest.mark.parametrize("kind", ["columns", "pixels", "a few columns"])
def test_rings_fall_tenfold_and_a_centred_cylinder_stays(reconstruct, device, kind):
    scan = Scan(columns=256, rows=16, angles=turn(180), sod=600, sdd=1200)
    integrals = scan.project([rod(BODY_MU, 50)])
    errors = np.random.default_rng(1).normal(0, 0.01, (16, 256) if kind == "pixels" else 256)
    if kind == "a few columns":
        errors *= 4 * (np.arange(256) % 17 == 0)
    options = ["--size=200,200,4", f"--i0={OPEN_BEAM}"]
    clean, _ = reconstruct(counts(integrals), *options, scan=scan)
    ringed, _ = reconstruct(counts(integrals + errors), *options, scan=scan)
    treated, _ = reconstruct(
        counts(integrals + errors), *options, "--rings=1", scan=scan, device=device
    )
    inside = clean.inside(rod(0, 40))
    before, after = ((volume.values - clean.values)[inside] for volume in (ringed, treated))
    assert after.std() < before.std() / 10
    assert abs(after.mean()) < 0.01 * BODY_MU


def test_ring_removal_spares_a_clean_scan_and_a_thin_plate(reconstruct):
    scan = Scan(rows=32)
    integrals = scan.project([rod(BODY_MU, 19), Ellipsoid(0.002, (0, 0, 0.25), (15, 15, 0.3))])
    expected, _ = reconstruct(integrals, scan=scan)
    volume, _ = reconstruct(integrals, "--rings=1", scan=scan)
    changes = (volume.values - expected.values)[:, expected.inside(rod(0, 14))[0]]
    assert expected.values[16, 48, 48] > 1.05 * BODY_MU
    assert np.abs(changes).max() < 0.01 * BODY_MU


def test_rings_fade_in_the_measured_cylinder(fdk, tmp_path, test_data):
    scan = [test_data / "scans/cylinder-horizontal-axis/projections", "--axis=horizontal"]
    scan += ["--sod=308.7", "--sdd=457.7", "--pixel=0.740525", "--size=60,60,1", "--device=cpu"]
    profiles = []
    for strength in (0, 1):
        fdk("reconstruct", *scan, "--rings", strength, "-o", "out.raw", "--force")
        volume = read_volume(tmp_path / "out.raw")
        radii = np.rint(np.hypot(*np.indices((60, 60)) - 29.5)).astype(int).ravel()
        profiles.append(
            (np.bincount(radii, volume.values.ravel()) / np.bincount(radii).clip(1))[2:28]
        )
    assert np.diff(profiles[1]).std() < np.diff(profiles[0]).std() / 3
    assert abs(profiles[1].mean() / profiles[0].mean() - 1) < 0.03


def test_beam_hardening_flattens_a_polychromatic_cylinder(reconstruct, device):
    scan = replace(SCAN, rows=4)
    paths = scan.project([rod(1, 19)], samples=3).astype(float)
    shares, mus = np.array([0.3, 0.4, 0.3]), BODY_MU * np.array([1.6, 1, 0.6])
    integrals = -np.log(np.exp(-paths[..., None] * mus) @ shares)
    ideal, hardened = paths[0, 0] * BODY_MU, integrals[0, 0]
    line, square = np.linalg.lstsq(np.stack([hardened, hardened**2], 1), ideal, rcond=None)[0]
    polynomial = ",".join(map(str, np.polyfit(hardened, ideal, 3)[::-1]))

    def cupping(*options, device="cpu"):
        volume, _ = reconstruct(counts(integrals), *options, scan=scan, device=device)
        rim = (volume.inside(rod(0, 17.5)) & ~volume.inside(rod(0, 15)))[2]
        return volume.values[2][rim].mean() / BODY_MU / (1 + core_error(volume)) - 1

    assert cupping() > 0.03
    assert abs(cupping(f"--beam-hardening={square / line}", device=device)) < 0.01
    assert abs(cupping(f"--beam-hardening={polynomial}")) < 0.01


def test_zingers_go_and_smoothing_cuts_noise_without_changing_the_scale(reconstruct, device):
    random, integrals = np.random.default_rng(1), SCAN.project([rod(BODY_MU, 19)])
    expected, _ = reconstruct(counts(integrals))
    hits = np.zeros_like(integrals)
    hits[range(120), random.integers(0, 16, 120), random.integers(25, 70, 120)] = -0.45
    assert largest_difference(reconstruct(counts(integrals + hits))[0], expected) > 0.2
    volume, _ = reconstruct(counts(integrals + hits), "--zingers=0.2", device=device)
    assert largest_difference(volume, expected) < 0.02

    views = counts(integrals + random.normal(0, 0.02, integrals.shape))
    rough, _ = reconstruct(views)
    smooth, _ = reconstruct(views, "--smooth=1.5", device=device)
    inside = rough.inside(Ellipsoid(0, (0, 0, 0), (12, 12, 2)))
    assert smooth.values[inside].std() < rough.values[inside].std() / 5
    assert abs(core_error(smooth, 12)) < 0.01
