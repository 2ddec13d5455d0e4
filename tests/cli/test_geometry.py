"""Tilted, shifted and per-view geometry, the default volume, and geometry that is refused."""

from dataclasses import replace

import numpy as np
import pytest
import tifffile
from analytic import (
    BODY_MU,
    Scan,
    ball,
    body_with_beads,
    project_vectors,
    read_volume,
    rod,
    rotation,
    turn,
    write_views,
)
from phantom_cases import Case, assert_all_right, assert_right, reconstruct_all, rms

RANDOM_SHIFTS = np.random.default_rng(3).normal(0, 1.2, (120, 2))


def test_tilts_and_shifts_stay_on_the_upright_kernels(fdk, tmp_path, device):
    scans = [
        Scan(roll=-4, axis_column=49.1),
        Scan(roll=180),
        Scan(32, 96, roll=-89),
        Scan(pitch=8),
        Scan(yaw=-12, axis_column=45),
        Scan(roll=2, pitch=-5, yaw=6, principal_point=(45, 17), angles=turn(100, 215)),
        Scan(shifts=RANDOM_SHIFTS, roll=0.4),
        Scan(shifts=np.tile((2.3, -0.6), (120, 1))),
        Scan(128, shifts=RANDOM_SHIFTS, axis_column=100, pitch=3, yaw=3),
    ]
    _, messages = assert_all_right(fdk, tmp_path, device, [Case(scan) for scan in scans])
    assert "kernel matrix" not in messages


def test_a_horizontal_axis_keeps_the_hand(fdk, tmp_path, device):
    """The same scanner with its camera on its side must give the same volume."""
    scan = Scan(
        pixel=(1, 0.9), principal_point=(46, 16), axis_column=49, roll=1, shifts=RANDOM_SHIFTS
    )
    solids = body_with_beads(19)
    # A quarter turn of the picture: columns become falling rows, and rows become columns.
    on_its_side = np.rot90(scan.project(solids), axes=(1, 2))
    shifts = np.stack([RANDOM_SHIFTS[:, 1], -RANDOM_SHIFTS[:, 0]], 1)
    np.savetxt(tmp_path / "shifts.txt", shifts)
    settings = {
        "axis": "horizontal",
        "pixel": "0.9,1",
        "principal-point": "16,49",
        "axis-column": 46,
        "roll": -1,
        "direction": "ccw",
        "shifts": tmp_path / "shifts.txt",
    }
    cases = [Case(scan), Case(scan, solids, settings, on_its_side)]
    cases.append(Case(scan, solids, settings | {"crop": "1,4,30,90", "bin": "2,1"}, on_its_side))
    (upright, sideways, _), _ = assert_all_right(fdk, tmp_path, device, cases)
    assert abs(sideways.values - upright.values).max() < 1e-3 * upright.values.max()


def wave_amplitude(volume, wave_number):
    """Of one plane wave; the voxels must be fine enough not to alias the interpolation."""
    phase = sum(k * volume.coordinates(d) for d, k in enumerate(wave_number))
    return abs(np.sum(volume.values * np.exp(-1j * phase)))


def blob_views(scan, sigma):
    """Line integrals of a Gaussian blob off the axis, which is too smooth to alias much."""
    u, v = (
        np.arange(scan.columns) - (scan.columns - 1) / 2,
        np.arange(scan.rows) - (scan.rows - 1) / 2,
    )
    views = []
    for source, middle, across, down in scan.vectors():
        rays = middle - source + u[:, None] * across + v[:, None, None] * down
        miss = np.cross(rays, source - (2, 1, 1))
        views.append(np.exp(-0.5 * (miss**2).sum(-1) / (rays**2).sum(-1) / sigma**2))
    return np.array(views)


def test_resampling_costs_under_5_percent_at_half_the_nyquist_frequency(fdk, tmp_path, device):
    plain = Scan(48, 32, turn(120))
    half_pixels = np.zeros((120, 2))
    half_pixels[1:] = 0.5  # the worst place between samples, in every view but the first
    scans = [
        plain,
        replace(plain, roll=7),
        replace(plain, pitch=10, yaw=10),
        replace(plain, shifts=half_pixels),
    ]
    cases = [
        Case(
            s,
            settings={"size": "56,56,48", "voxel": 0.125, "center": "2,1,1"},
            views=blob_views(s, 0.4),
        )
        for s in scans
    ]
    (sharp, *resampled), _ = reconstruct_all(fdk, tmp_path, device, cases)
    for wave_number in np.pi * np.array([(1, 0, 0), (0, 0, 1), (0.6, 0, 0.8)]):  # per mm
        for volume in resampled:
            ratio = wave_amplitude(volume, wave_number) / wave_amplitude(sharp, wave_number)
            assert 0.95 < ratio < 1.03


def test_the_cone_correction_restores_the_intensity_off_the_mid_plane(fdk, tmp_path, device):
    scan, solids = Scan(96, 96, turn(60), sod=80, sdd=160), [ball(BODY_MU, (0, 0, 0), 20)]
    on = {"cone-correction": "yes"}
    half_fan = replace(scan, principal_point=(76, 47.5), axis_column=76)
    short = replace(scan, angles=turn(40, 240))
    cases = [Case(scan, solids), *(Case(s, solids, on) for s in (scan, half_fan, short))]
    (plain, *corrected, _), messages = reconstruct_all(fdk, tmp_path, device, cases)
    assert "cone correction is left out, as the scan is not a full turn" in messages

    def level(volume, z):
        return volume.values[volume.inside(ball(0, (0, 0, z), 2.5))].mean() / BODY_MU

    for z in (-14.4, 14.4):  # 10.2 degrees
        assert level(plain, z) < 0.96
        for volume in corrected:
            assert 0.98 < level(volume, z) < 1.003
            assert abs(level(volume, 0) - 1) < 0.003


def wobbling(vectors, size=1.0):
    """Lets the source sag and the detector shift and tilt, as a C-arm's do."""
    moved = vectors.copy()
    for view, phase in zip(
        moved, np.linspace(0, 2 * np.pi, len(moved), endpoint=False), strict=True
    ):
        view[0] += size * np.array(
            [0.4 * np.sin(2 * phase), 0.5 * np.cos(3 * phase), 0.6 * np.sin(2 * phase + 1)]
        )
        view[1] += size * np.array([np.cos(phase), np.sin(3 * phase), 0.8 * np.cos(2 * phase)])
        tilt = rotation(0, size * np.sin(phase)) @ rotation(1, 0.7 * size * np.cos(2 * phase))
        view[2:] = view[2:] @ tilt
    return moved


def matrices_of(vectors, columns, rows):
    matrices = []
    for source, middle, across, down in vectors:
        first = middle - (columns - 1) / 2 * across - (rows - 1) / 2 * down
        inverse = np.linalg.inv(np.stack([across, down, first - source], 1))
        matrices.append(np.c_[inverse, -inverse @ source])
    return np.array(matrices)


NO_CIRCLE = dict.fromkeys([*Scan().settings(), "angles"])


def per_view_case(path, scan, vectors, form, solids=None, **settings):
    solids = solids or body_with_beads(19)
    rows = vectors if form == "vectors" else -37.5 * matrices_of(vectors, scan.columns, scan.rows)
    np.savetxt(path, rows.reshape(-1, 12))
    views = project_vectors(solids, vectors, scan.columns, scan.rows)
    return Case(scan, solids, NO_CIRCLE | {form: path} | settings, views)


def test_matrices_and_vectors_with_wobble(fdk, tmp_path, device):
    full, short = Scan(rows=36), Scan(rows=36, angles=turn(100, 215, 40), direction="ccw")
    half_fan = Scan(rows=36, angles=turn(180), principal_point=(76, 17.5))
    flipped = wobbling(full.vectors()) * np.array([1, 1, -1, 1])[:, None]
    swapped = wobbling(full.vectors())[:, [0, 1, 3, 2]]
    cases = [
        per_view_case(tmp_path / "0.txt", full, wobbling(full.vectors()), "vectors"),
        per_view_case(
            tmp_path / "1.txt", full, wobbling(full.vectors()), "matrices", precision="exact"
        ),
        per_view_case(tmp_path / "2.txt", short, wobbling(short.vectors()), "matrices"),
        per_view_case(tmp_path / "3.txt", half_fan, wobbling(half_fan.vectors()), "vectors"),
        per_view_case(tmp_path / "4.txt", full, flipped, "matrices", bin="1,2", voxel=0.5),
        per_view_case(tmp_path / "5.txt", Scan(36, 96), swapped, "vectors"),
        per_view_case(tmp_path / "6.txt", Scan(36, 96), swapped, "vectors", axis="horizontal"),
    ]
    assert_all_right(fdk, tmp_path, device, cases)


def test_per_view_geometry_keeps_its_own_frame(fdk, tmp_path, device):
    scan = Scan(axis_column=49)
    circular = Case(scan)
    as_vectors = per_view_case(tmp_path / "same.txt", scan, scan.vectors(), "vectors")

    # The axis along y, and the origin outside the source's circle.
    turned, offset = rotation(0, 90), np.array([400.0, -30, 20])
    vectors = scan.vectors() @ turned.T
    vectors[:, :2] += offset
    solids = [
        replace(
            solid, centre=turned @ solid.centre + offset, radii=np.array(solid.radii)[[0, 2, 1]]
        )
        for solid in circular.solids
    ]
    moved = [
        per_view_case(tmp_path / form, scan, vectors, form, solids)
        for form in ("vectors", "matrices")
    ]
    as_vectors.settings["roll"] = 2
    (expected, same, *elsewhere), messages = reconstruct_all(
        fdk, tmp_path, device, [circular, as_vectors, *moved]
    )
    assert messages.count("--roll has no effect") == 1
    assert rms(same.values - expected.values) < 5e-4 * BODY_MU
    for volume in elsewhere:
        assert volume.values.shape == (96, 32, 96)
        assert np.allclose(volume.origin + volume.voxel * (47.5, 15.5, 47.5), offset, atol=0.01)
        assert_right(volume, solids, axis=1)


def test_the_default_volume_covers_the_field_of_view(fdk, tmp_path):
    scan, blank = Scan(angles=turn(4)), np.ones((4, 32, 96))
    cases = [
        Case(replace(scan, pixel=(1, 0.8), axis_column=56), views=blank),
        Case(replace(scan, principal_point=(80, 15.5), axis_column=80), views=blank),
        Case(scan, settings={"crop": "0,2,96,10", "bin": 2}, views=blank),
        Case(scan, settings={"voxel": 0.25}, views=blank),
        Case(replace(scan, principal_point=(47.5, 10)), settings={"size": "96,96,3"}, views=blank),
        Case(scan, settings={"no-mask": "yes"}, views=blank),
    ]
    volumes, _ = reconstruct_all(fdk, tmp_path, "cpu", cases)
    shapes = [(32, 96, 96), (32, 156, 156), (5, 48, 48), (64, 192, 192), (3, 96, 96), (32, 96, 96)]
    assert [volume.values.shape for volume in volumes] == shapes
    assert np.allclose(volumes[0].voxel, (0.5, 0.5, 0.4))
    assert np.allclose(volumes[2].origin, (-23.5, -23.5, -6.5))
    assert np.allclose(volumes[4].origin, (-23.75, -23.75, -0.5))

    in_view = volumes[4].inside(rod(0, 150 * np.sin(np.arctan(48 / 300))))[1]
    assert np.array_equal(volumes[4].values[1] != 0, in_view)
    assert np.count_nonzero(volumes[5].values[16][~in_view]) > 1000


def helix(rise):
    vectors = Scan(angles=turn(24, 720 if rise > 10 else 360)).vectors()
    vectors[:, :2, 2] += np.linspace(0, rise, 24)[:, None]
    return vectors


def on_a_line():
    vectors = Scan(angles=np.zeros(24)).vectors()
    vectors[:, 0, 0] = np.linspace(-40, 40, 24)
    return vectors


def saddle():
    vectors = Scan(angles=turn(24)).vectors()
    vectors[:, :2, 2] += 30 * np.cos(np.radians(2 * turn(24)))[:, None]
    return vectors


@pytest.mark.parametrize(
    ("vectors", "words"),
    [
        (helix(3), "is helical"),
        (helix(40), "is helical"),
        (helix(400), "helical"),
        (on_a_line(), "tomosynthesis"),
        (saddle(), "only near-circular"),
    ],
)
def test_other_paths_are_refused_by_name(fdk, tmp_path, vectors, words):
    np.savetxt(tmp_path / "path.txt", vectors.reshape(-1, 12))
    arguments = write_views(tmp_path, np.zeros((24, 32, 96)))
    failed = fdk(
        "reconstruct", *arguments, "--vectors=path.txt", "--device=cpu", "-o", "v.raw", status=2
    )
    assert words in failed.stderr
    assert not (tmp_path / "v.raw").exists()


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("--sdd=100", "--sdd 100 is less than --sod 150"),
        ("--voxel=3 --size=96", "reaches the source"),
        ("--center=140,0,0", "reaches the source"),
        ("--voxel=0.0001", "change --size or --voxel"),
        ("--axis-column=120", "axis misses the detector"),
        ("--crop=0,0,40,32", "axis misses the detector"),
        ("--crop=90,0,40,32", "does not lie within the 96 x 32 images"),
        ("--bin=1,33", "does not fit"),
        ("--view-range=5,24", "0 to 23"),
        ("--pixel=200", "all in mm"),
        ("--arc=0", "at one angle"),
        ("--arc=6.283", "seems to be in radians"),
        ("--angle-step=0.1309", "seems to be in radians"),
        ("--view-stride=24", "leaves one of the 24 views"),
    ],
)
def test_impossible_geometry_is_named(fdk, tmp_path, option, words):
    arguments = [*write_views(tmp_path, np.zeros((24, 32, 96))), *Scan().options()]
    failed = fdk(
        "reconstruct", *arguments, *option.split(), "--device=cpu", "-o", "v.raw", status=2
    )
    assert words in failed.stderr.splitlines()[-1]
    assert not (tmp_path / "v.raw").exists()


@pytest.mark.parametrize(
    ("inside", "outside"),
    [("25,0,0", "26.5,0,0"), ("-18,18,0", "-19.5,19.5,0"), ("0,0,-9.5", "0,0,-11")],
)
def test_a_volume_outside_the_rays_gets_a_warning(fdk, tmp_path, inside, outside):
    scan = Scan()
    arguments = [*write_views(tmp_path, scan.project([rod(BODY_MU, 19)])), *scan.options()]
    for centre in (inside, outside):
        run = fdk("reconstruct", *arguments, "--size=8", f"--center={centre}", "--force", "-ov.raw")
        assert ("outside the field of view" in run.stderr) == (centre == outside)
        assert read_volume(tmp_path / "v.raw").values.any() == (centre == inside)


def test_the_acrylic_disc_matches_its_authors_slice(fdk, tmp_path, device, test_data):
    folder = test_data / "scans/acrylic-disc"
    arguments = write_views(tmp_path, tifffile.imread(folder / "sinogram.tif")[:720, None, :])
    geometry = ["--sod=410.66", "--sdd=553.74", "--pixel=0.2", "--axis-column=279.5"]
    fdk("reconstruct", *arguments, *geometry, "--size=512,512,1", "--device", device, "-o", "v.raw")
    volume = read_volume(tmp_path / "v.raw")
    circle = volume.inside(rod(0, 256 * volume.voxel[0]))[0]
    assert rms((volume.values[0] - tifffile.imread(folder / "reference_slice.tif"))[circle]) < 2e-4
