"""Scanners' folders: real metadata gives its known values, and simulated folders reconstruct."""

import functools
import re
import shutil
import struct

import numpy as np
import pytest
import scanner_folders as folders
from analytic import read_volume, rotation
from scanner_folders import BEADS, BODY, VOXEL


def keys(text):
    """The `key = value` lines of a scan file, with commented-out ones under "# key"."""
    return dict(re.findall(r"^((?:# )?[a-z0-9-]+) = (.*)$", text, re.MULTILINE))


def numbers(text):
    return [float(word) for word in text.split(",")]


def reconstruct(fdk, tmp_path, source="scan", *options, name="volume"):
    """The volume, and the (X, Y, Z) of its voxels in the laboratory."""
    fdk("reconstruct", source, "-o", f"{name}.raw", "--device", "cpu", *options)
    volume = read_volume(tmp_path / f"{name}.raw")
    return volume.values, volume.places() * [1, -1, -1]


def assert_phantom(volume, places):
    """Each bead is sharp and in its place, which also proves the hand; the body's value is true."""
    clear = np.linalg.norm(places - BODY.centre, axis=-1) < BODY.radii[0] - 2
    for bead in BEADS:
        distance, radius = np.linalg.norm(places - bead.centre, axis=-1), bead.radii[0]
        assert volume[distance < radius / 2].mean() == pytest.approx(BODY.mu + bead.mu, rel=0.05)
        near = distance < radius + 2 * VOXEL
        weights = np.maximum(volume[near] - BODY.mu - bead.mu / 4, 0)
        assert np.linalg.norm(weights @ places[near] / weights.sum() - bead.centre) < 0.25 * VOXEL
        clear &= distance > radius + 1.5
    clear &= np.abs(places[..., 2]) < 1
    assert volume[clear].mean() == pytest.approx(BODY.mu, rel=0.01)


LAYOUTS = {
    "nikon": folders.nikon,
    "nikon-ang": functools.partial(folders.nikon, angle_file="ang"),
    "nikon-ctdata": functools.partial(folders.nikon, angle_file="ctdata"),
    "bruker": folders.bruker,
    "waygate": folders.waygate,
    **{name: functools.partial(folders.tescan, name=name) for name in folders.TESCAN_FILES},
    "walnut": functools.partial(folders.tescan, walnut=True),
    "rx": folders.rx_solutions,
    "rx-without-csv": functools.partial(folders.rx_solutions, with_csv=False),
    "zeiss": folders.zeiss,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_folder_reconstructs_with_no_option_and_its_record_repeats_it(fdk, tmp_path, layout):
    LAYOUTS[layout](tmp_path / "scan")
    volume, places = reconstruct(fdk, tmp_path)
    assert_phantom(volume, places)
    again, _ = reconstruct(fdk, tmp_path, "volume.fdk.ini", name="again")
    assert np.array_equal(again, volume)


def test_rx_turn_that_is_not_rigid_keeps_the_scanners_frame(fdk, tmp_path):
    folders.rx_solutions(tmp_path / "scan", wobble_mm=1.0)
    volume, places = reconstruct(fdk, tmp_path)
    assert_phantom(volume, places[..., [0, 2, 1]] * [1, 1, -1])


def test_nikon_axis_that_leans_along_the_beam(fdk, tmp_path):
    first = folders.poses([0], behind=True)[0] @ rotation(0, -3)  # the top towards the detector
    views = folders.turning(first, -folders.EVEN[:-1])
    folders.nikon(tmp_path / "scan", extra="ObjectTilt=3", views=views)
    height = first[0, 2]
    volume, places = reconstruct(fdk, tmp_path, "scan", f"--center=0,0,{height}")
    assert_phantom(volume, places + np.array([0, 0, height]))


@pytest.mark.parametrize(
    ("name", "extra"),
    [
        ("scan settings.txt", "VC : 32.5\nHC : 39.5\nCOR : 42\nver_tube : 0\nver_det : 5"),
        ("scan settings.txt", "VC : 0\nver_tube : 20\nver_det : 30.4"),
        ("data settings XRE.txt", 'VC = "32.5"'),
    ],
)
def test_tescan_source_that_is_not_level_with_the_panel(fdk, tmp_path, name, extra):
    folders.tescan(tmp_path / "scan", name, row_shift=13, extra=extra)
    volume, places = reconstruct(fdk, tmp_path)
    for bead in BEADS[::2]:  # the third is below the panel
        distance = np.linalg.norm(places - bead.centre, axis=-1)
        assert volume[distance < 0.7].mean() == pytest.approx(BODY.mu + bead.mu, rel=0.05)


def test_nikon_panel_that_was_raised_needs_its_principal_point(fdk, tmp_path):
    views = folders.poses(-folders.EVEN[:-1], behind=True, row_shift=3)
    folders.nikon(tmp_path / "scan", extra="DetectorOffsetY=2.4", views=views)
    message = fdk("reconstruct", "scan", "-o", "v.raw", "--device", "cpu", status=3).stderr
    assert "39.5,16.5 or 39.5,22.5" in message
    assert_phantom(*reconstruct(fdk, tmp_path, "scan", "--principal-point=39.5,22.5"))


@pytest.mark.parametrize("white", [58000, 40000, 600])
def test_air_overrules_a_white_level_that_is_too_low(fdk, tmp_path, white):
    folders.nikon(tmp_path / "scan")
    path = tmp_path / "scan/rock 1.5.xtekct"
    path.write_text(path.read_text().replace("WhiteLevel=60000.0", f"WhiteLevel={white}"))
    assert_phantom(*reconstruct(fdk, tmp_path))


def test_an_arc_that_lost_its_last_digit_is_refused(fdk, tmp_path):
    folders.tescan(tmp_path / "scan")
    path = tmp_path / "scan/scan settings.txt"
    path.write_text(path.read_text().partition("Last angle")[0] + "Last angle : 36")
    assert "may be cut short" in fdk("reconstruct", "scan", "-o", "v.raw", status=3).stderr
    path.write_text(path.read_text() + "\n")
    assert "may be cut short" in fdk("reconstruct", "scan", "-o", "v.raw", status=3).stderr
    assert_phantom(*reconstruct(fdk, tmp_path, "scan", "--angle-step=3"))


def test_a_file_that_ends_in_its_step_must_make_a_turn(fdk, tmp_path):
    folders.nikon(tmp_path / "scan")
    path = tmp_path / "scan/rock 1.5.xtekct"
    start = path.read_text().partition("AngularStep")[0]
    path.write_text(start + "AngularStep=3.0")
    assert_phantom(*reconstruct(fdk, tmp_path))
    path.write_text(start + "AngularStep=2.2")
    assert "xtekct ends in the value of AngularStep" in fdk("info", "scan", status=3).stderr
    path.write_text(start + "AngularStep=2.2\n")
    assert keys(fdk("info", "scan").stdout)["angle-step"] == "2.2"


def test_projections_named_in_another_letter_case(fdk, tmp_path):
    folders.nikon(tmp_path / "scan")
    path = tmp_path / "scan/rock 1.5.xtekct"
    path.write_text(path.read_text().upper())
    assert "# reads: 120 views" in fdk("info", "scan", "--device", "cpu").stdout


def test_zeiss_averages_several_flats(fdk, tmp_path):
    flat = folders.flat_and_dark()[0]
    changes = {"ReferenceData/Image": None, "MultiReferenceData/DataType": struct.pack("<i", 5)}
    changes["MultiReferenceData/TotalRefImages"] = struct.pack("<i", 2)
    for number, image in enumerate([flat - 4000, flat + 4000], 1):
        changes[f"MultiReferenceData/Image{number}"] = folders.counts(image).tobytes()
    folders.zeiss(tmp_path / "scan", changes)
    assert_phantom(*reconstruct(fdk, tmp_path))


def test_zeiss_file_that_does_not_name_its_beam_is_a_cone(fdk, tmp_path):
    folders.zeiss(tmp_path / "scan", {"ImageInfo/XrayGeometry": struct.pack("<i", 0)})
    assert "# reads: 120 views" in fdk("info", "scan", "--device", "cpu").stdout


def test_saved_info_gives_the_same_volume(fdk, tmp_path):
    folders.nikon(tmp_path / "scan", angle_file="ang", extra="ObjectOffsetX=0.5")
    text = fdk("info", "scan", "--device", "cpu").stdout
    assert float(keys(text)["# axis-column"]) == pytest.approx(39.5 + 0.5 / VOXEL)
    (tmp_path / "saved.ini").write_text(text)
    direct, _ = reconstruct(fdk, tmp_path)
    assert np.array_equal(reconstruct(fdk, tmp_path, "saved.ini", name="saved")[0], direct)


def test_the_user_overrides_the_scanner(fdk, tmp_path):
    folders.nikon(tmp_path / "scan", angle_file="ang")
    (tmp_path / "scan/rock 1.5.ang").write_text("Proj\tAngle(deg)\n1:\t0\n2:\t-3\n")
    assert "only the first 2" in fdk("info", "scan", "--device", "cpu", status=3).stderr
    options = ["--arc", 360, "--sod", 61, "--mirror=no", "--i0", "auto", "--device", "cpu"]
    found = keys(fdk("info", "scan", *options).stdout)
    assert [found[key] for key in ("arc", "sod", "mirror", "i0")] == ["360", "61", "no", "auto"]
    assert "angle-step" not in found


REFUSED = [
    (folders.bruker, {"extra": "Scanning Trajectory=SPIRAL"}, "helical"),
    (folders.bruker, {"extra": "Number of connected scans=3"}, "connected"),
    (folders.waygate, {"extra": "[Helixscan]\nActive=1"}, "helical"),
    (folders.waygate, {"extra": "[VSensor]\nNumTiles=2"}, "tiled"),
    (folders.waygate, {"extra": "[Multiscan]\nActive=1"}, "multiscan"),
    (folders.rx_solutions, {"rise_mm": 10}, "helical"),
    (folders.zeiss, {"changes": {"ImageInfo/XrayGeometry": struct.pack("<i", 2)}}, "parallel"),
]


@pytest.mark.parametrize(("layout", "arguments", "word"), REFUSED)
def test_unsupported_kind_is_refused_by_name_but_described(fdk, tmp_path, layout, arguments, word):
    layout(tmp_path / "scan", **arguments)
    assert word in fdk("reconstruct", "scan", "-o", "v.raw", "--device", "cpu", status=3).stderr
    assert not (tmp_path / "v.raw").exists()
    text = fdk("info", "scan").stdout
    assert float(keys(text)["sod"]) == pytest.approx(folders.SOD, rel=1e-3)
    assert word in text


@pytest.mark.parametrize("layout", ["nikon", "bruker", "waygate", "scan settings.txt", "rx"])
def test_watching_a_finished_folder_gives_its_volume(fdk, tmp_path, layout):
    LAYOUTS[layout](tmp_path / "scan")
    assert_phantom(*reconstruct(fdk, tmp_path, "scan", "--watch", "--watch-timeout", 20))


def test_accented_name_in_a_windows_code_page(fdk, tmp_path):
    folders.bruker(tmp_path / "scan", "dent é")
    assert "# reads: 110 views" in fdk("info", "scan", "--device", "cpu").stdout


def test_one_of_brukers_connected_scans_is_a_scan(fdk, tmp_path):
    for part in ("tooth~00", "tooth~01"):
        folders.bruker(tmp_path / "scan", part, "Number of connected scans=2")
    assert "several scanner files" in fdk("info", "scan", status=3).stderr
    assert_phantom(*reconstruct(fdk, tmp_path, "scan/tooth~01.log"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("SrcToObject=60.0", "", "has no SrcToObject"),
        ("SrcToObject=60.0", "SrcToObject=nan", "SrcToObject = nan"),
        ("Projections=120", "Projections=4000000000", "views must be"),
        ("Projections=120", "Projections=130", "130"),
        ("DetectorPixelsX=80", "DetectorPixelsX=90", "90"),
        ("Units=mm", "Units=inch", "inch"),
        ("Name=rock 1.5", "Name=../rock", "is a path"),
    ],
)
def test_damaged_file_is_an_error(fdk, tmp_path, old, new, message):
    folders.nikon(tmp_path / "scan")
    path = tmp_path / "scan/rock 1.5.xtekct"
    path.write_text(path.read_text().replace(old, new))
    assert message in fdk("info", "scan", "--device", "cpu", status=3).stderr


@pytest.mark.parametrize(
    "damage",
    [lambda text: b"", lambda text: text[:12].encode(), lambda text: text.encode("utf-16")],
    ids=["empty", "cut short", "UTF-16"],
)
def test_a_damaged_bruker_log_is_named(fdk, tmp_path, damage):
    folders.bruker(tmp_path / "scan")
    path = tmp_path / "scan/tooth01.log"
    whole = path.read_bytes()
    path.write_bytes(damage(whole.decode("latin-1")))
    assert (
        "tooth01.log" in fdk("reconstruct", "scan", "-o", "v.raw", status=3).stderr.splitlines()[-1]
    )
    stated = ["--sod=100", "--sdd=200", "--pixel=1", "--angle-step=2"]
    assert "110 views" in fdk("info", "scan/tooth010*.tif", *stated).stdout
    (tmp_path / "scan/tooth01_rec.log").write_bytes(whole)
    assert_phantom(*reconstruct(fdk, tmp_path))


def test_tescan_file_with_no_count_has_its_turn_checked(fdk, tmp_path):
    folders.tescan(tmp_path / "scan", "data settings XRE.txt")
    for number in range(100, 121):
        (tmp_path / f"scan/scan_{number:06d}.tif").unlink()
    arguments = ["reconstruct", "scan", "-o", "v.raw", "--device", "cpu"]
    assert "not one full turn" in fdk(*arguments, status=2).stderr


@pytest.mark.parametrize("name", ["scan settings.txt", "Acquisition settings XRE.txt"])
def test_tescan_scan_that_was_cut_short_is_not_stretched_over_the_turn(fdk, tmp_path, name):
    folders.tescan(tmp_path / "scan", name)
    for number in range(100, 121):
        (tmp_path / f"scan/scan_{number:06d}.tif").unlink()
    assert "100" in fdk("info", "scan", "--device", "cpu", status=3).stderr


def test_a_spare_last_image_does_not_stand_in_for_a_missing_first(fdk, tmp_path):
    folders.waygate(tmp_path / "scan")
    (tmp_path / "scan/part 700001.tif").unlink()
    assert "first projection" in fdk("info", "scan", "--device", "cpu", status=3).stderr


def test_damaged_txrm_gets_one_line(fdk, tmp_path):
    folders.zeiss(tmp_path / "scan", {"ImageData2/Image120": None})
    assert "Image120" in fdk("info", "scan", status=3).stderr
    path = tmp_path / "scan/seed.txrm"
    path.write_bytes(path.read_bytes()[:-5000])
    assert re.fullmatch(r"fdk: .*seed\.txrm.*\n", fdk("info", "scan", status=3).stderr)


def test_scanner_file_saved_with_a_bom_other_case_and_decimal_commas(fdk, tmp_path):
    folders.waygate(tmp_path / "scan")
    clean = fdk("info", "scan", "--device", "cpu").stdout
    path = tmp_path / "scan/part 7.pca"
    path.write_text(path.read_text().upper().replace(".", ",").replace("\n", "\n\n "), "utf-8-sig")
    assert keys(fdk("info", "scan", "--device", "cpu").stdout) == keys(clean)


# File, SOD, SDD, columns and rows, pitch, views, step
REAL_FILES = [
    ("nikon/old-format.xtekct", 76.7193, 1127.464, "2000,2000", 0.2, 3142, 0.114577),
    ("nikon/new-format.xtekct", 183.012, 735.7075, "2000,2000", 0.2, 2500, 0.144),
    ("nikon/rock-stepped.xtekct", 69.1848, 1147.123, "2048,2048", 0.2, 2000, 0.18),
    ("nikon/rock-continuous.xtekct", 235.1614, 1147.123, "2048,2048", 0.2, 3000, 0.119903),
    ("bruker/1172", 40.030, 212.399, "4000,2672", 0.00881, 3979, 0.05),
    ("bruker/1272-connected", 67.1159, 174.0727, "1632,1092", 0.0222, 319, 0.6),
    ("bruker/1272-connected/Tooth001~01.log", 67.1159, 174.0727, "1632,1092", 0.0222, 319, 0.6),
    ("bruker/2214", 27.251, 313.563, "1536,972", 0.1496, 1104, 0.2),
    ("bruker/2211-offset", 151.006, 282.376, "3776,1536", 0.0748, 601, 0.6),
    ("waygate/Nano Di Side.pca", 105.8732, 802.7753, "1100,1900", 0.2, 1200, 0.3),
    ("waygate/TV Vizio PCB.pca", 436.7239, 802.7753, "2024,2024", 0.2, 2800, 0.128571),
    ("waygate/UF I 236194.pca", 52.9919, 805.2040, "2000,2024", 0.2, 2300, 0.156522),
    ("waygate/tower1_floor08.pca", 15.9765, 802.1494, "2006,1000", 0.2, 2500, 0.144),
    ("rx-solutions", 306.416, 807.249, None, None, 1120, 0.321429),
]


@pytest.mark.parametrize("row", REAL_FILES, ids=lambda row: row[0])
def test_real_metadata(fdk, test_data, row):
    name, sod, sdd, size, pitch, views, step = row
    found = keys(fdk("info", test_data / "metadata" / name).stdout)
    assert float(found["sod"]) == pytest.approx(sod, abs=5e-5)
    assert float(found["sdd"]) == pytest.approx(sdd, abs=5e-4)
    assert found.get("detector-size") == size
    assert not pitch or numbers(found["pixel"]) == pytest.approx([pitch, pitch], abs=5e-6)
    assert int(found["views"]) == views
    assert float(found["angle-step"]) == pytest.approx(step, abs=5e-7)


def test_real_hints_and_levels(fdk, test_data):
    def info(name):
        return keys(fdk("info", test_data / "metadata" / name).stdout)

    nikon = info("nikon/new-format.xtekct")
    assert float(nikon["# axis-column"]) == pytest.approx(999.5 + 0.23446 / 0.049751, abs=1e-3)
    assert float(nikon["# roll"]) == pytest.approx(0.06669, abs=1e-5)
    assert (nikon["i0"], nikon["# direction"], nikon["mirror"]) == ("60000", "ccw", "yes")
    bruker = info("bruker/1172")
    assert (bruker["principal-point"], bruker["# axis-column"]) == ("1999.5,1185.5", "2029")
    waygate = info("waygate/Nano Di Side.pca")
    assert (waygate["i0"], float(waygate["# axis-column"])) == ("5359", pytest.approx(540.098))


def test_real_rx_vectors_are_the_circle_that_the_xml_states(fdk, test_data):
    folder = test_data / "metadata/rx-solutions"
    found = keys(fdk("info", folder, "--detector-size", "1432,2872").stdout)
    assert float(found["sod"]) == pytest.approx(306.416, abs=0.02)
    assert float(found["sdd"]) == pytest.approx(807.249, abs=0.1)
    assert numbers(found["pixel"]) == pytest.approx([0.15, 0.15], abs=1e-5)
    assert (found["# direction"], found["mirror"]) == ("cw", "no")


@pytest.mark.parametrize(
    ("scan", "angles", "step"),
    [("rock-stepped", ".ang", 0.178), ("rock-continuous", "_ctdata.txt", 0.120)],
)
def test_real_nikon_angle_files(fdk, tmp_path, test_data, scan, angles, step):
    source = test_data / "metadata/nikon"
    text = re.sub(r"\nProjections=\d+", "\nProjections=12", (source / f"{scan}.xtekct").read_text())
    (tmp_path / "a.xtekct").write_text(text)
    shutil.copy(source / f"{scan}.EXCERPT{angles}", tmp_path / f"a{angles}")
    found = re.search(r"(\S+) degrees apart", fdk("info", "a.xtekct").stdout)
    assert float(found[1]) == pytest.approx(step, abs=1e-3)


def test_real_txrm(fdk, test_data):
    text = fdk("info", test_data / "metadata/zeiss").stdout
    found = keys(text)
    assert (found["detector-size"], found["views"], found["sod"]) == ("256,256", "7", "1")
    assert numbers(found["pixel"])[0] == pytest.approx(2 * 0.155789e-3, rel=1e-5)
    assert "15.0006 degrees apart" in text
