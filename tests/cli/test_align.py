"""The axis, the roll and the direction, as found from the pixels."""

import re
from dataclasses import replace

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
    listed,
    read_volume,
    rod,
    turn,
    write_views,
)

TALL = Scan(columns=128, rows=128, angles=turn(90), sod=200, sdd=400)
MIDDLE = 63.5
RANDOM = np.random.default_rng(2)
SHORT = turn(80, 215)
SCANS = {
    "full": ({"axis_column": MIDDLE + 3.3, "roll": 0.5}, 24, 0.1),
    "large roll": ({"axis_column": MIDDLE - 2.2, "roll": -3, "direction": "ccw"}, 24, 0.1),
    "large roll, few rows": ({"axis_column": MIDDLE + 1.4, "roll": 5.5, "rows": 32}, 24, 0.1),
    "short": ({"axis_column": MIDDLE + 7.3, "roll": 0.5, "angles": SHORT}, 24, 0.25),
    "half fan": ({"axis_column": MIDDLE - 32.3, "roll": 0.6, "direction": "ccw"}, 40, 0.25),
    "truncated": ({"axis_column": MIDDLE + 2.4, "roll": -0.3}, 47, 0.1),
    "golden angles": ({"axis_column": 60.1, "roll": 0.4, "angles": np.arange(90) * 137.5}, 24, 0.1),
    "shifted views": ({"axis_column": 66.2, "shifts": RANDOM.uniform(-2, 2, (90, 2))}, 24, 0.1),
    "tilted and oblong": (
        {"axis_column": 66.7, "yaw": 4, "pixel": (1, 1.3), "principal_point": (58, 55), "roll": 1},
        24,
        0.1,
    ),
}


@pytest.mark.parametrize("name", SCANS)
def test_axis_roll_and_direction_are_found_under_noise(fdk, tmp_path, name):
    changes, radius, tolerance_px = SCANS[name]
    scan = replace(TALL, **changes)
    arguments = unaligned(tmp_path, scan, noisy(scan.project(rods_and_beads(radius))))
    (column, roll, direction), confidences = align(fdk, *arguments)
    assert abs(column - scan.axis_column) <= tolerance_px
    assert abs(roll - scan.roll) <= 0.05
    assert direction == scan.direction
    assert confidences == ["high"] * 3


def lumps(seed, radius, height):
    """An ellipsoid with others inside. Nothing in it is upright, so the cone angle shows."""
    random = np.random.default_rng(seed)
    size = np.array([radius, radius, height])
    body = Ellipsoid(0.6 / radius, random.uniform(-0.08, 0.08, 3) * size, size * (0.9, 0.7, 0.85))
    inner = [(random.uniform(-0.4, 0.4, 3), random.uniform(0.08, 0.2, 3)) for _ in range(6)]
    return [body, *(Ellipsoid(body.mu, place * size, radii * size) for place, radii in inner)]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("offset", "angles", "radius"),
    [(7.3, turn(100, 210), 27), (-32.3, turn(120), 45), (57.6, turn(180), 56)],
    ids=["short", "half fan", "narrow overlap"],
)
def test_the_roll_of_a_rounded_sample_is_found(fdk, tmp_path, offset, angles, radius, seed):
    direction = ("cw", "ccw")[seed % 2]
    scan = replace(TALL, angles=angles, axis_column=MIDDLE + offset, roll=0.6, direction=direction)
    views = noisy(scan.project(lumps(seed, radius, 30)), 1e5)
    found, _ = align(fdk, *unaligned(tmp_path, scan, views))
    assert abs(found[0] - scan.axis_column) <= 0.1
    assert abs(found[1] - scan.roll) <= 0.05
    assert found[2] == direction


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("moved", ["axis", "detector"])
def test_a_narrow_overlap_shows_the_roll_and_what_moved(fdk, tmp_path, moved, seed):
    column = (241.8, 13.4)[seed % 2]
    point = (column, 79.5) if moved == "detector" else None
    scan = Scan(columns=256, rows=160, angles=turn(560), sod=400, sdd=800, roll=-0.4)
    scan = replace(scan, axis_column=column, principal_point=point)
    views = noisy(scan.project(lumps(seed, 110, 60)), 1e3)
    known = [o for o in unaligned(tmp_path, scan, views) if not o.startswith("--principal-point")]
    (found_column, roll, _), _ = align(fdk, *known)
    assert abs(found_column - column) <= 0.1
    assert abs(roll - scan.roll) <= 0.05
    assert ("principal-point" in fdk("align", *known).stdout) == (moved == "detector")


def test_a_narrow_overlap_is_found_through_shifts_and_a_selection(fdk, tmp_path):
    shifts = np.random.default_rng(4).uniform(-1.5, 1.5, (300, 2))
    scan = Scan(columns=320, rows=96, angles=turn(300), sod=400, sdd=800, shifts=shifts)
    scan = replace(scan, axis_column=290.3, roll=0.5, direction="ccw")
    arguments = unaligned(tmp_path, scan, noisy(scan.project(lumps(1, 120, 22))))
    for selection in ([], ["--crop=10,4,308,88", "--bin=2,1", "--mirror"]):
        (column, roll, direction), _ = align(fdk, *arguments, *selection)
        assert abs(column - scan.axis_column) <= 0.1
        assert abs(roll - scan.roll) <= 0.05
        assert direction == "ccw"


def test_a_collimators_shadow_does_not_hold_the_roll_at_zero(fdk, tmp_path):
    scan = replace(TALL, rows=64, axis_column=MIDDLE + 1.6, roll=0.25)
    lit = 0.02 + 0.98 / (1 + np.exp((abs(np.linspace(-1, 1, 64)) - 0.8) * 40))
    views = noisy(scan.project(lumps(1, 24, 14)) - np.log(lit)[:, None])
    (_, roll, _), _ = align(fdk, *unaligned(tmp_path, scan, views))
    assert abs(roll - scan.roll) <= 0.05


@pytest.mark.parametrize("offset", [38.3, 49.4, 54.65])
def test_fine_grain_on_a_half_fan_is_not_taken_for_a_moved_detector(fdk, tmp_path, offset):
    scan = Scan(columns=160, rows=24, angles=turn(240), sod=285, sdd=570, axis_column=79.5 + offset)
    places = np.random.default_rng(3).uniform(-5, 5, (6, 2))
    solids = [rod(0.08, 9), rod(-0.08, 8.3), *(rod(0.2, 0.4, x, y) for x, y in places)]
    views = noisy(scan.project(solids, samples=2), 2e4)
    known = [o for o in unaligned(tmp_path, scan, views) if not o.startswith("--principal-point")]
    assert "principal-point" not in fdk("align", *known).stdout


def test_noise_in_one_row_of_a_short_scan_changes_nothing(fdk, tmp_path):
    scan = Scan(columns=300, rows=1, sod=533, sdd=1066, angles=turn(40, 210))
    for seed in range(30):
        views = np.random.default_rng(seed).normal(0, 0.01, (40, 1, 300))
        assert align(fdk, *unaligned(tmp_path, scan, views))[0] == (149.5, 0, "cw")


@pytest.mark.parametrize("rows", [16, 32])
def test_noise_in_a_few_rows_is_not_taken_for_a_roll(fdk, tmp_path, rows):
    for seed in range(8):
        scan = Scan(rows=rows, angles=SHORT, axis_column=44.2 + seed)
        views = noisy(scan.project(lumps(seed, 18, 18)[: 1 + 2 * (seed % 2)]), 3e3)
        (column, roll, _), _ = align(fdk, *unaligned(tmp_path, scan, views))
        assert abs(column - scan.axis_column) <= 0.1
        assert roll == 0


@pytest.mark.parametrize("offset", [-57.6, 57.6, 0.4])
def test_one_row_gives_the_axis_up_to_the_detectors_edge(fdk, tmp_path, offset):
    scan = replace(TALL, rows=1, angles=turn(360), axis_column=MIDDLE + offset, direction="ccw")
    views = noisy(scan.project(rods_and_beads(24 + abs(offset) / 2.5)), 1e5)
    (column, roll, direction), confidences = align(fdk, *unaligned(tmp_path, scan, views))
    assert abs(column - scan.axis_column) <= (0.25 if abs(offset) > 1 else 0.1)
    assert (roll, direction, confidences[1]) == (0, "ccw", "none")


def test_a_horizontal_axis_and_a_selection_are_reported_in_stored_pixels(fdk, tmp_path):
    scan = replace(TALL, axis_column=MIDDLE + 4.6, roll=0.7, direction="ccw")
    views = noisy(scan.project(rods_and_beads(24))).transpose(0, 2, 1)
    arguments = [*unaligned(tmp_path, scan, views), "--axis=horizontal"]
    for selection in ([], ["--bin=2,1", "--crop=4,6,120,120", "--view-stride=2", "--mirror"]):
        (column, roll, direction), _ = align(fdk, *arguments, *selection)
        assert abs(column - scan.axis_column) <= 0.1
        assert abs(roll - scan.roll) <= 0.05
        assert direction == "ccw"


def test_an_uneven_beam_does_not_pull_the_axis(fdk, tmp_path):
    scan = replace(TALL, rows=4, axis_column=MIDDLE - 1.3)
    views = scan.project([rod(0.004, 24), rod(0.004, 4, 9, 3)]) + np.linspace(0, 0.02, 128)
    (column, _, _), _ = align(fdk, *unaligned(tmp_path, scan, views))
    assert abs(column - scan.axis_column) <= 0.1


def grains(mu, reach):
    return [
        rod(mu, 1.5, *place) for place in np.random.default_rng(3).uniform(-reach, reach, (12, 2))
    ]


@pytest.mark.parametrize(
    ("solids", "slope", "offset"),
    [
        ([rod(0.006, 42), *grains(0.003, 27)], 0.05, 0),
        ([rod(0.006, 42), *grains(0.003, 27)], -0.1, 4.3),
        ([rod(0.0075, 20)], 0.2, 0),
        ([rod(0.015, 10), rod(-0.0075, 9)], 0.1, -2.6),
        ([rod(0.005, 40), *grains(0.01, 14)], -0.2, 32.2),
        ([rod(0.005, 50)], 0.03, 0),
    ],
    ids=["core", "core off centre", "faint rod", "vial", "half fan", "featureless"],
)
def test_a_sloping_beam_with_no_flat_does_not_move_the_axis(fdk, tmp_path, solids, slope, offset):
    scan = replace(TALL, rows=16, angles=turn(180), axis_column=MIDDLE + offset)
    beam = 20000 * (1 + slope * np.linspace(-0.5, 0.5, 128))
    counts = np.random.default_rng(1).poisson(beam * np.exp(-scan.project(solids)))
    (column, _, _), _ = align(
        fdk, *unaligned(tmp_path, scan, counts), "--i0=20000", "--values=intensity"
    )
    assert abs(column - scan.axis_column) <= 0.1


@pytest.mark.parametrize(
    ("solids", "column", "crop"),
    [
        ([Ellipsoid(0.035, (-0.4, -0.5, 0), (36, 21.6, np.inf))], 29.1, []),
        ([rod(0.02, 36, 0.3, 0.2), rod(-0.02, 31, 0.3, 0.2)], 38.6, []),
        ([rod(0.04, 22, 0.3, 0.2), rod(-0.04, 19, 0.3, 0.2)], 60.2, ["--crop=0,0,80,12"]),
    ],
    ids=["ellipse", "tube", "cropped tube"],
)
def test_a_smooth_overlap_in_an_even_beam_shows_the_axis(fdk, tmp_path, solids, column, crop):
    scan = replace(TALL, rows=12, angles=turn(180), axis_column=column)
    counts = np.random.default_rng(1).poisson(20000 * np.exp(-scan.project(solids, 2)))
    options = [*unaligned(tmp_path, scan, counts), "--i0=20000", "--values=intensity", *crop]
    assert abs(align(fdk, *options)[0][0] - column) <= 0.25


def test_a_smooth_overlap_needs_to_know_the_beam(fdk, tmp_path):
    scan = replace(TALL, rows=24, angles=turn(120), axis_column=104.2)
    tube = scan.project([rod(0.02, 36), rod(-0.02, 31)], 2)
    beam = 30000 * (1 + 0.03 * np.linspace(-0.5, 0.5, 128)) * np.ones((24, 1))
    counts = np.random.default_rng(1).poisson(beam * np.exp(-tube))
    options = [*unaligned(tmp_path, scan, counts), "--values=intensity"]
    assert "no detail near the axis" in fdk("align", *options, status=2).stderr
    tifffile.imwrite(tmp_path / "open.tif", beam.astype("f4"))
    assert abs(align(fdk, *options, "--flat=open.tif")[0][0] - 104.2) <= 0.25


@pytest.mark.parametrize("angles", [turn(90), SHORT], ids=["full", "short"])
def test_a_centred_scan_stays_exactly_centred(fdk, tmp_path, angles):
    scan = Scan(angles=angles)
    for solids in (body_with_beads(19), [Ellipsoid(BODY_MU, (2, -1, 1), (18, 13, 9))]):
        found, _ = align(fdk, *unaligned(tmp_path, scan, scan.project(solids)))
        assert found == (47.5, 0, "cw")


def test_a_round_sample_noise_and_nothing_change_nothing(fdk, tmp_path):
    scan = Scan()
    round_sample = scan.project([ball(BODY_MU, (0, 0, 0), 7), rod(BODY_MU, 19)])
    for views in (round_sample, noisy(round_sample), noisy(0 * round_sample), 0 * round_sample):
        found, confidences = align(fdk, *unaligned(tmp_path, scan, views))
        assert found == (47.5, 0, "cw")
        assert confidences[2] == "none"
    assert confidences == ["none"] * 3


def test_a_narrow_fan_keeps_the_direction_and_says_it_is_assumed(fdk, tmp_path):
    scan = Scan(rows=4, sod=2000, sdd=4000, direction="ccw", axis_column=50.2)
    arguments = unaligned(tmp_path, scan, scan.project(rods_and_beads(19)))
    messages = fdk("reconstruct", *arguments, "-o", "out.raw", "--device=cpu").stderr
    assert "direction: cw (assumed" in messages
    assert re.search(r"hand: .* \(assumed\)", messages)
    assert abs(float(re.search(r"axis-column: (\S+) \(measured", messages)[1]) - 50.2) <= 0.1


def test_stated_values_hold_and_a_contradicted_direction_is_named(fdk, tmp_path):
    scan = Scan(direction="ccw", axis_column=50, roll=1)
    arguments = unaligned(tmp_path, scan, scan.project(rods_and_beads(19)))
    stated = ["--direction=cw", "--axis-column=49"]
    messages = fdk("reconstruct", *arguments, *stated, "-o", "out.raw", "--device=cpu").stderr
    assert "direction: cw (stated)" in messages
    assert re.search(r"contradicts direction cw: .* --direction ccw", messages)
    record = (tmp_path / "out.fdk.ini").read_text()
    assert "axis-column = 49\n" in record
    assert not re.search(r"^roll = [^0]", record, re.MULTILINE)
    (column, _, direction), _ = align(fdk, *arguments, *stated)
    assert abs(column - 50) <= 0.1
    assert direction == "ccw"


def test_a_half_fan_that_hides_its_axis_is_refused(fdk, tmp_path):
    scan = Scan(rows=4, axis_column=3)
    arguments = unaligned(tmp_path, scan, noisy(scan.project([rod(BODY_MU, 35)]), 1e3))
    assert "--axis-column" in fdk("align", *arguments, status=2).stderr
    assert "--axis-column" in fdk("reconstruct", *arguments, "-o", "out.raw", status=2).stderr


@pytest.mark.parametrize("stated", [[], ["--truncation=none"]], ids=["unaided", "truncation"])
@pytest.mark.parametrize("column", [1.2, 125.3])
def test_an_axis_too_near_the_edge_to_be_found_is_refused(fdk, tmp_path, column, stated):
    scan = replace(TALL, rows=8, axis_column=column)
    tube = [rod(0.05, 58), rod(-0.045, 52), rod(0.02, 6, 20, -9)]
    arguments = [*unaligned(tmp_path, scan, noisy(scan.project(tube))), *stated, "--size=4,4,1"]
    assert "--axis-column" in fdk("reconstruct", *arguments, "-o", "out.raw", status=2).stderr
    fdk("reconstruct", *arguments, f"--axis-column={column}", "-o", "out.raw")


@pytest.mark.parametrize("column", [0.4, 126.2])
def test_a_rough_symmetry_is_not_taken_for_an_axis_at_the_edge(fdk, tmp_path, column):
    scan = replace(TALL, rows=8, angles=turn(180), axis_column=column)
    body = [Ellipsoid(0.02, (1, -1.5, 0), (50, 37, np.inf)), rod(0.02, 2.5, 12, -9)]
    arguments = unaligned(tmp_path, scan, noisy(scan.project(body)))
    assert "--axis-column" in fdk("align", *arguments, status=2).stderr


def test_the_printed_alignment_and_the_record_give_the_same_right_volume(fdk, tmp_path, device):
    scan = replace(TALL, rows=96, angles=turn(144, 215), axis_column=MIDDLE + 7.3, roll=0.5)
    solids = body_with_beads(24)
    arguments = unaligned(tmp_path, scan, scan.project(solids, samples=2))
    (tmp_path / "found.ini").write_text(fdk("align", *arguments).stdout)
    common = ["--device", device, "--size=112,112,36"]
    fdk("reconstruct", *arguments, *common, "-o", "found.raw")
    fdk("reconstruct", *arguments, *common, "--scan-file=found.ini", "-o", "fed.raw")
    fdk("reconstruct", "found.fdk.ini", *common, "-o", "again.raw")
    volume = read_volume(tmp_path / "found.raw")
    for other in ("fed.raw", "again.raw"):
        assert np.array_equal(read_volume(tmp_path / other).values, volume.values)
    assert max(volume.bead_error(bead) for bead in solids[1:]) < 0.1
    core = volume.inside(rod(0, 7))[17:19]
    assert abs(volume.values[17:19][core].mean() / BODY_MU - 1) < 0.003


def test_views_with_their_own_geometry_are_not_aligned(fdk, tmp_path):
    scan = Scan(rows=4, angles=turn(20))
    np.savetxt(tmp_path / "vectors.txt", scan.vectors().reshape(-1, 12))
    arguments = write_views(tmp_path, scan.project(body_with_beads(19)))
    assert "nothing to align" in fdk("align", *arguments, "--vectors=vectors.txt", status=2).stderr


def test_the_measured_disc_agrees_with_its_notes(fdk, tmp_path, test_data):
    sinogram = tifffile.imread(test_data / "scans/acrylic-disc/sinogram.tif")
    geometry = ["--sod=410.66", "--sdd=553.74", "--pixel=0.2"]
    arguments = [*write_views(tmp_path, sinogram[:720, None])[:-1], *geometry]
    for name, stated in (("found", []), ("published", ["--axis-column=279.5"])):
        region = ["--size=512,512,1", "--device=cpu"]
        fdk("reconstruct", *arguments, *stated, *region, "-o", f"{name}.raw")
    found, published = (read_volume(tmp_path / f"{name}.raw") for name in ("found", "published"))
    reference = tifffile.imread(test_data / "scans/acrylic-disc/reference_slice.tif")
    inside = published.inside(rod(0, 255 * published.voxel[0]))[0]
    assert np.sqrt(np.mean((published.values[0] - reference)[inside] ** 2)) < 0.0002
    assert np.std(np.gradient(found.values[0])) > np.std(np.gradient(published.values[0]))
    (column, _, direction), confidences = align(fdk, *arguments, "--axis-column=270")
    assert abs(column - 279.4) <= 0.05
    assert (direction, confidences) == ("cw", ["high", "none", "high"])


def test_the_measured_disc_needs_only_its_distances_pitch_and_step(fdk, tmp_path, test_data):
    folder = test_data / "scans/acrylic-disc"
    known = ["--sod=410.66", "--sdd=553.74", "--pixel=0.2", "--angle-step=0.5", "--size=512,512,1"]
    fdk("reconstruct", folder / "sinogram.tif", *known, "-o", "out.raw")
    volume = read_volume(tmp_path / "out.raw")
    inside = volume.inside(rod(0, 255 * volume.voxel[0]))[0]
    reference = tifffile.imread(folder / "reference_slice.tif")
    assert np.corrcoef(volume.values[0][inside], reference[inside])[0, 1] > 0.999


def test_the_measured_short_scan_agrees_with_its_notes(fdk, test_data):
    scan = [test_data / "scans/bones-short-scan/projections", "--sod=500", "--sdd=500", "--pixel=1"]
    (column, roll, direction), _ = align(fdk, *scan, "--angle-step=0.8")
    assert abs(column - 75.1) <= 0.1
    assert abs(roll) <= 0.1
    assert direction == "cw"
    assert "--arc" in fdk("align", *scan, status=2).stderr


def mirror_row(profile):
    """About which the slopes of a profile are most nearly odd, to a fiftieth of a row."""
    rows, slopes, reach = np.arange(len(profile)), np.gradient(profile), np.arange(0, 70, 0.5)

    def misfit(row):
        below, above = (np.interp(row + side * reach, rows, slopes) for side in (1, -1))
        return np.sum((below + above) ** 2) / np.sum(below**2 + above**2)

    return min(np.arange(82, 94, 0.02), key=misfit)


def test_the_measured_cylinders_mean_view_is_symmetric_about_the_axis_found(fdk, test_data):
    folder = test_data / "scans/cylinder-horizontal-axis/projections"
    mean = np.mean([-np.log(tifffile.imread(path)) for path in folder.glob("*.tif")], 0)
    columns = np.arange(20, 155, 5)
    rows = [mirror_row(mean[:, column - 2 : column + 3].mean(1)) for column in columns]
    lean, middle = np.polyfit(columns - 87, rows, 1)
    known = ["--axis=horizontal", "--sod=308.7", "--sdd=457.7", "--pixel=0.740525"]
    (column, roll, _), _ = align(fdk, folder, *known)
    assert abs(column - middle) <= 0.1
    assert abs(roll - np.degrees(lean)) <= 0.1


def test_the_measured_cylinder_is_sharper_than_with_its_notes(fdk, tmp_path, test_data):
    """The notes come from the tracks of two beads, and blur the wall and the lattice."""
    scan = [test_data / "scans/cylinder-horizontal-axis/projections", "--axis=horizontal"]
    scan += ["--sod=308.7", "--sdd=457.7", "--pixel=0.740525"]
    (column, roll, direction), _ = align(fdk, *scan)
    assert abs(column - 89.4) < 1.5
    assert abs(roll + 0.55) < 0.35
    assert direction == "ccw"
    walls = []
    for name, stated in (("found", []), ("noted", ["--axis-column=89.4", "--roll=-0.55"])):
        region = [f"--size={listed((128, 128, 5))}", "--center=0,0,16", "--device=cpu"]
        fdk("reconstruct", *scan, *stated, *region, "-o", f"{name}.raw")
        walls.append(np.percentile(read_volume(tmp_path / f"{name}.raw").values.mean(0), 98))
    assert walls[0] > 1.2 * walls[1]
