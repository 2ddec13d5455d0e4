"""The faults that users of other programs report, each on scans whose truth is known."""

import re
from dataclasses import replace

import numpy as np
import tifffile
from analytic import (
    BODY_MU,
    Ellipsoid,
    Scan,
    ball,
    body_with_beads,
    read_volume,
    rod,
    turn,
    write_scan,
)
from phantom_cases import Case, assert_all_right, assert_right, plain_body, reconstruct_all, rms


def scaled_case(voxel_mm, columns, direction):
    """The usual scan with every length scaled, and the attenuation scaled against it."""
    unit = 2 * voxel_mm
    scan = Scan(columns, 31 + columns % 2, sod=150 * unit, sdd=300 * unit, pixel=(unit, unit))
    solids = [replace(solid, mu=solid.mu / unit) for solid in body_with_beads(19 * unit)]
    return Case(replace(scan, direction=direction), solids)


def test_scale_holds_for_any_views_voxel_magnification_and_arc(fdk, tmp_path, device):
    cases = [
        Case(Scan(angles=turn(97))),
        Case(Scan(angles=turn(360))),
        Case(settings={"voxel": 0.3, "size": "140,141,45"}),
        Case(settings={"voxel": 0.8}),
        Case(Scan(sdd=150, pixel=(0.5, 0.5))),
        Case(Scan(sdd=1500, pixel=(5, 5))),
        Case(Scan(angles=turn(90, 230)), settings={"angles": None, "arc": 230}),
        Case(
            Scan(angles=turn(90, 270, 15)),
            settings={"angles": None, "angle-step": 3, "start-angle": 15},
        ),
        *(
            scaled_case(voxel_mm, columns, direction)
            for voxel_mm in (0.001, 1)
            for columns, direction in ((96, "cw"), (97, "ccw"))
        ),
    ]
    assert_all_right(fdk, tmp_path, device, cases)


def test_a_source_near_the_axis_gives_the_same_image_rescaled(fdk, tmp_path, device):
    sods = (200, 40, 5, 1)
    scans = [Scan(sod=sod, sdd=556, pixel=(1.39, 1.39), axis_column=48.2) for sod in sods]
    cases = [Case(scan, body_with_beads(19 * scan.sod / 200)) for scan in scans]
    volumes, _ = assert_all_right(fdk, tmp_path, device, cases)
    for volume in volumes[1:]:
        assert rms(volume.values - volumes[0].values) < 2e-4 * BODY_MU


def test_no_filter_biases_a_wide_cylinder(fdk, tmp_path, device):
    scan, solids = Scan(256, 5, turn(200), sod=400, sdd=800), [rod(BODY_MU, 0.78 * 64)]
    filters = [("ram-lak", 1), ("shepp-logan", 1), ("cosine", 1), ("hamming", 1), ("hann", 0.7)]
    cases = [Case(scan, solids, {"filter": name, "cutoff": cutoff}) for name, cutoff in filters]
    assert_all_right(fdk, tmp_path, device, cases)


def test_both_directions_give_the_same_hand_and_mirror_flips_only_x(fdk, tmp_path, device):
    scan = Scan(axis_column=49.3, roll=1.5, angles=turn(120, start=20))
    cases = [
        Case(scan),
        Case(replace(scan, direction="ccw")),
        Case(scan, settings={"mirror": "yes"}),
    ]
    (cw, ccw, mirrored), _ = reconstruct_all(fdk, tmp_path, device, cases)
    assert_right(cw, cases[0].solids)
    assert_right(ccw, cases[0].solids)
    assert abs(mirrored.values[..., ::-1] - cw.values).max() < 1e-3 * cw.values.max()


def test_every_plain_format_stores_the_same_hand(fdk, tmp_path, device):
    scan, solids = Scan(), body_with_beads(19)
    arguments = write_scan(tmp_path, scan, scan.project(solids))
    for name in ("v.raw", "m.mha", "n.nrrd", "g.vgi", "t.tif", "slices/"):
        fdk("reconstruct", *arguments, "--device", device, "-o", name)
    volume = read_volume(tmp_path / "v.raw")
    assert_right(volume, solids)
    for name in ("m.mha", "n.nrrd", "g.vol"):
        assert (tmp_path / name).read_bytes().endswith(volume.values.tobytes())
    assert np.array_equal(tifffile.imread(tmp_path / "t.tif"), volume.values)
    slices = [tifffile.imread(path) for path in sorted((tmp_path / "slices").glob("*.tif"))]
    assert np.array_equal(slices, volume.values)


def test_cosine_weight_of_a_wide_fan_with_a_shifted_principal_point(fdk, tmp_path, device):
    wide = Scan(128, 48, turn(180), sod=60, sdd=120)
    scans = [
        replace(wide, principal_point=(70, 19), axis_column=70),
        replace(wide, principal_point=(90, 27), axis_column=63.5),
    ]
    cases = [Case(scan, body_with_beads(21, 0.15)) for scan in scans]
    volumes, _ = assert_all_right(fdk, tmp_path, device, cases)
    for case, volume in zip(cases, volumes, strict=True):
        # A wrong weight bends the profile, even where it leaves the mean.
        body = plain_body(volume, case.solids) & (abs(volume.coordinates(2)) < 2)
        core = volume.inside(rod(0, 9))
        assert abs(volume.values[body & core].mean() / BODY_MU - 1) < 0.003
        assert abs(volume.values[body & ~core].mean() / BODY_MU - 1) < 0.003


def test_pixels_without_a_logarithm_are_repaired_and_counted(fdk, tmp_path, device):
    scan, solids = Scan(), body_with_beads(19)
    dark, flat = np.full((32, 96), 100, "f4"), np.full((32, 96), 20100, "f4")
    views = dark + 20000 * np.exp(-scan.project(solids))
    views[3, 15, 40], views[50, 16, 60], views[70, 15, 30], views[71, 3, 3] = 0, 60, np.nan, np.inf
    flat[16, 50] = dark[16, 50]
    tifffile.imwrite(tmp_path / "flat.tif", flat)
    tifffile.imwrite(tmp_path / "dark.tif", dark)
    fields = {"values": "intensity", "flat": tmp_path / "flat.tif", "dark": tmp_path / "dark.tif"}
    cases = [Case(scan, solids, fields, views), Case(scan, solids)]
    (repaired, clean), messages = assert_all_right(fdk, tmp_path, device, cases)
    assert abs(repaired.values - clean.values).max() < 0.1 * BODY_MU
    assert re.search(r"\b122 dead", messages), messages
    assert re.search(r"\b2 not finite", messages), messages


def test_beads_stay_put_whatever_the_shapes(fdk, tmp_path, device):
    solids = body_with_beads(19, 0.12)
    fine = Scan(257, 66, turn(100), pixel=(0.375, 0.375), axis_column=130.2)
    views = fine.project(solids)
    cases = [
        *(
            Case(replace(fine, columns=n), solids, {"voxel": 0.5}, views[..., :n])
            for n in (255, 256, 257)
        ),
        *(Case(fine, solids, {"bin": n, "voxel": 0.5}, views) for n in (2, 3, "3,1")),
        Case(fine, solids, {"crop": "13,3,231,61", "bin": 2, "voxel": 0.5}, views),
        Case(fine, solids, {"crop": "100,0,157,66", "voxel": 0.5}, views),
        Case(fine, solids, {"view-range": "7,77", "voxel": 0.5}, views),
        Case(fine, solids, {"view-range": "1,99", "view-stride": 2, "voxel": 0.5}, views),
        Case(Scan(rows=48, pixel=(1, 0.6), roll=1)),
        Case(settings={"voxel": "0.4,0.7,0.5", "size": "111,64,29", "center": "1.3,-0.9,0.2"}),
    ]
    assert_all_right(fdk, tmp_path, device, cases)


def test_file_order(fdk, tmp_path, device):
    solids = body_with_beads(19)
    golden = Case(Scan(angles=np.arange(144) * 137.50776405 % 360))
    (tmp_path / "views").mkdir()
    for number, view in enumerate(Scan().project(solids)):
        tifffile.imwrite(tmp_path / f"views/p{number}.tif", view)
    unpadded = {"input": tmp_path / "views", "raw-type": None, "angles": None}
    assert_all_right(fdk, tmp_path, device, [golden, Case(settings=unpadded)])

    (tmp_path / "views/p57.tif").unlink()
    failed = fdk("reconstruct", "views", *Scan().options(), "--device=cpu", "-o", "v.raw", status=3)
    assert "p57.tif" in failed.stderr


def without(angles, *gaps):
    """Leaves out 18 degrees after each of these angles."""
    return angles[[not any(0 < (a - gap) % 360 < 18 for gap in gaps) for a in angles]]


def test_the_arc_is_found_whatever_the_start_angle(fdk, tmp_path, device):
    cases = []
    for start in (0, -188.7):
        rounded = Scan(angles=turn(131, start=start))
        path = tmp_path / f"rounded{start}.txt"
        np.savetxt(path, rounded.angles % 360, "%.1f")
        lists = [
            start + np.linspace(0, 360, 121),
            turn(133, 400, start),
            start + without(turn(180), 20, 100, 350),
            turn(80, 215, start) % 360,
        ]
        cases += [Case(rounded, settings={"angles": path}), *(Case(Scan(angles=a)) for a in lists)]
    volumes, _ = assert_all_right(fdk, tmp_path, device, cases)
    for case, volume in zip(cases, volumes, strict=True):
        # Misplaced weights shade the body, and an unfilled gap streaks it.
        body = plain_body(volume, case.solids) & (abs(volume.coordinates(2)) < 6)
        assert volume.values[body].std() < 0.025 * BODY_MU


def test_sparse_uneven_and_repeated_angles(fdk, tmp_path, device):
    steps = np.random.default_rng(1).uniform(0.6, 1.4, 150)
    lists = [
        turn(20),
        without(turn(180), 20, 200),
        without(turn(120, 240), 100),
        np.cumsum(steps) * 360 / steps.sum(),
        np.cumsum(steps) * 220 / steps.sum(),
        turn(270, 1080),
    ]
    _, messages = assert_all_right(fdk, tmp_path, device, [Case(Scan(angles=a)) for a in lists])
    assert messages.count("short scan") == 2
    assert messages.count("of up to 18 degrees") == 2


def test_a_small_offset_keeps_the_weights_of_a_centred_scan(fdk, tmp_path, device):
    short = [Case(Scan(angles=turn(100, 215), axis_column=47.5 + px)) for px in (0.3, -0.3, 7.3)]
    assert_all_right(fdk, tmp_path, device, short)

    # On a full turn, any other weight than a half would raise the noise.
    noise = np.random.default_rng(2).normal(0, 0.01, (120, 32, 96))
    full = [Case(Scan(axis_column=column), views=noise) for column in (47.5, 47.8)]
    for case in full:
        case.settings = {"truncation": "none"}
    (centred, offset), _ = reconstruct_all(fdk, tmp_path, device, full)
    core = centred.inside(rod(0, 20))
    assert offset.values[core].std() < 1.02 * centred.values[core].std()


def half_fan_case(share, moved, roll):
    column = 63.5 + 128 * share
    radius = 0.85 * (32 + 64 * abs(share))
    place = {"axis_column": column} if moved == "axis" else {"principal_point": (column, 23.5)}
    scan = Scan(128, 48, turn(180), sod=300, sdd=600, roll=roll, **place)
    body = Ellipsoid(BODY_MU, (2, -1, 0), (radius - 3, 0.8 * radius, np.inf))
    beads = [ball(0.04, (0.6 * radius, 5, 4), 3), ball(0.04, (-9, -0.5 * radius, -5), 3)]
    return Case(scan, [body, *beads], {"filter": "hann"})


def test_a_half_fan_leaves_no_ring_or_spot_at_any_height(fdk, tmp_path, device):
    cases = [
        half_fan_case(share, moved, roll)
        for share, roll in ((0.25, 0), (-0.25, 0.6), (0.45, 0.6), (-0.45, 0), (0.06, 0.6))
        for moved in ("axis", "detector")
    ]
    volumes, messages = assert_all_right(fdk, tmp_path, device, cases)
    assert messages.count("half-fan scan") == 8
    for number, (case, volume) in enumerate(zip(cases, volumes, strict=True)):
        body = plain_body(volume, case.solids)
        ring = (np.hypot(volume.coordinates(0), volume.coordinates(1))[0] / 1.5).astype(int)
        for level in range(7, 41):
            counts = np.bincount(ring[body[level]])
            sums = np.bincount(ring[body[level]], volume.values[level][body[level]])
            profile = (sums / counts)[: len(counts) * 3 // 4]
            assert abs(profile / BODY_MU - 1).max() < 0.01, (number, level)


def test_too_little_data_is_finite_and_names_the_valid_region(fdk, tmp_path, device):
    small = body_with_beads(12)
    cases = [
        Case(Scan(angles=turn(90, 180))),
        Case(Scan(angles=turn(100, 190)), small),
        Case(Scan(128, angles=turn(110, 220), principal_point=(98, 15.5)), small),
    ]
    volumes, messages = reconstruct_all(fdk, tmp_path, device, cases)
    assert all(np.isfinite(volume.values).all() for volume in volumes)
    assert "180 degrees is too short for any region to be valid" in messages
    radii = [float(text) for text in re.findall(r"within a radius of (\S+) mm", messages)]
    expected = [150 * np.sin(np.radians(5)), 150 * np.sin(np.arctan(29.5 / 300))]
    assert np.allclose(sorted(radii), expected, atol=0.01)
    for volume in volumes[1:]:
        assert_right(volume, small)


def test_a_truncated_sample_has_no_bright_rim(fdk, tmp_path, device):
    scans = [Scan(rows=8), Scan(rows=8, angles=turn(100, 215)), Scan(rows=8, axis_column=71.5)]
    fields = (23.7, 23.7, 35.3)
    cases = [Case(s, [rod(BODY_MU, 1.5 * r)]) for s, r in zip(scans, fields, strict=True)]
    cases.append(replace(cases[0], settings={"truncation": "none"}))
    (*padded, bare), messages = reconstruct_all(fdk, tmp_path, device, cases)
    assert messages.count("wider than the detector") == 3
    assert bare.values.max() > 2 * BODY_MU
    for volume, field in zip(padded, fields, strict=True):
        inside = volume.values[4][volume.inside(rod(0, field - 1))[4]] / BODY_MU
        assert inside.max() < 1.05
        assert abs(inside.mean() - 1) < 0.1
