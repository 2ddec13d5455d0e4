"""Every kind of input gives the same volume, and a bad one gives one line and no output."""

import signal
import subprocess
import time
import zlib

import numpy as np
import pytest
import tifffile
from analytic import Scan, body_with_beads, project_vectors, read_volume, turn
from conftest import FDK

SCAN = Scan(columns=40, rows=12, angles=turn(36))
OPTIONS = [
    *SCAN.options(),
    *("--arc=360", "--i0=50000", "--values=intensity", "--truncation=none", "--device=cpu"),
]


@pytest.fixture(scope="module")
def views():
    integrals = project_vectors(body_with_beads(6), SCAN.vectors(), SCAN.columns, SCAN.rows)
    return np.rint(50000 * np.exp(-integrals)).astype("u2")


@pytest.fixture
def reconstruct(fdk, tmp_path):
    def run(*arguments):
        fdk("reconstruct", *arguments, "-o", "volume.raw", "--force")
        return read_volume(tmp_path / "volume.raw").values

    return run


@pytest.fixture
def expected(reconstruct, views, tmp_path):
    views.tofile(tmp_path / "plain.dat")
    volume = reconstruct("plain.dat", "--detector-size=40,12", "--raw-type=u16", *OPTIONS)
    assert volume.max() > 0
    return volume


def write_folder(folder, views, **style):
    folder.mkdir(exist_ok=True)
    for number, view in enumerate(views):
        tifffile.imwrite(folder / f"view{2 * number}.tif", view, **style)


def test_every_format_gives_the_same_volume(reconstruct, expected, views, tmp_path):
    write_folder(tmp_path / "é 'a' 5%d", views, compression="zlib", predictor=2, rowsperstrip=5)
    tifffile.imwrite(tmp_path / "tiled.tif", views, tile=(16, 16), bigtiff=True, byteorder=">")
    tifffile.imwrite(tmp_path / "imagej.tif", views, imagej=True, truncate=True)
    header = "DimSize = 40 12 36\nElementType = MET_USHORT\nCompressedData = True\n"
    (tmp_path / "packed.mha").write_bytes(
        f"{header}ElementDataFile = LOCAL\n".encode() + zlib.compress(views.tobytes())
    )
    for name in ("é 'a' 5%d", "tiled.tif", "imagej.tif", "packed.mha"):
        np.testing.assert_array_equal(reconstruct(name, *OPTIONS), expected)


def test_folder_of_metaimages_gives_its_pitch(fdk, reconstruct, expected, views, tmp_path):
    (tmp_path / "scan").mkdir()
    header = "DimSize = 40 12\nElementSpacing = 1 1\nElementType = MET_USHORT\n"
    for number, view in enumerate(views):
        text = f"{header}ElementDataFile = LOCAL\n".encode()
        (tmp_path / f"scan/{number}.mha").write_bytes(text + view.tobytes())
    options = [option for option in OPTIONS if not option.startswith("--pixel")]
    np.testing.assert_array_equal(reconstruct("scan", *options), expected)
    (tmp_path / "scan/7.mha").write_bytes(text)
    assert "7.mha is truncated" in fdk("info", "scan", *options, status=3).stderr


def test_raw_files_beside_their_headers_count_once(fdk, reconstruct, expected, views, tmp_path):
    def write(stem, images):
        (tmp_path / stem).parent.mkdir(exist_ok=True)
        images.tofile(tmp_path / f"{stem}.raw")
        header = f"DimSize = 40 12 {len(images)}\nElementType = MET_USHORT\n"
        name = (tmp_path / stem).name
        (tmp_path / f"{stem}.mhd").write_text(f"{header}ElementDataFile = {name}.raw\n")

    write("scan/views", views)
    np.testing.assert_array_equal(reconstruct("scan", *OPTIONS), expected)
    for stem in ("a", "a.b", "c10", "c9"):
        write(f"open/{stem}", np.full((1, 12, 40), 50000, "u2"))
    assert "mean of 4 images" in fdk("info", "scan", *SCAN.options(), "--flat=open").stdout


def test_a_setting_without_its_equals_sign(fdk, tmp_path):
    (tmp_path / "a.ini").write_text("sod 410\n")
    assert 'line 1: "sod 410" needs =' in fdk("info", "a.ini", status=2).stderr


@pytest.mark.parametrize("files", ["LIST 2D", "v %03d.bin 2 72 2"])
def test_metaimage_with_a_file_for_each_view(fdk, reconstruct, expected, views, tmp_path, files):
    names = [f"v {2 + 2 * number:03d}.bin" for number in range(len(views))]
    for name, view in zip(names, views, strict=True):
        (tmp_path / name).write_bytes(b"header" + view.tobytes())
    header = "DimSize = 40 12 36\nElementType = MET_USHORT\nHeaderSize = -1\n"
    listed = "\r\n".join(names) if "LIST" in files else ""
    (tmp_path / "scan.mhd").write_text(f"{header}ElementDataFile = {files}\n{listed}")
    np.testing.assert_array_equal(reconstruct("scan.mhd", *OPTIONS), expected)
    arguments = ["scan.mhd", *OPTIONS, "--format=raw", "--force", "-o", names[3]]
    assert "input" in fdk("reconstruct", *arguments, status=4).stderr
    (tmp_path / names[5]).write_bytes(b"short")
    assert f"{names[5]} is truncated" in fdk("info", "scan.mhd", *OPTIONS, status=3).stderr


@pytest.mark.parametrize(
    ("stored", "options", "status", "words"),
    [
        (">u2", ["--views=36"], 2, "--byte-order big"),
        (">f4", ["--views=36"], 3, "--byte-order"),
        ("u4", ["--views=36"], 3, "--raw-type"),
        ("i2", ["--views=36"], 2, "--raw-type i16"),
        ("f4", ["--raw-type=u16"], 3, "float32"),
        ("u2", ["--views=18"], 3, "no image as floats"),
        ("u2", ["--views=72"], 3, "uint16"),
        ("u2", ["--views=36", "--detector-size=48,64"], 2, "--detector-size 64,48"),
    ],
)
def test_a_wrong_raw_layout_is_named(fdk, tmp_path, stored, options, status, words):
    scan = Scan(columns=64, rows=48, angles=turn(36))
    integrals = project_vectors(body_with_beads(10), scan.vectors(), scan.columns, scan.rows)
    counts = np.rint(20000 * np.exp(-integrals / integrals.max()))
    (counts - 12000 * (stored == "i2")).astype(stored).tofile(tmp_path / "a.dat")
    common = ["info", "a.dat", *scan.options(), "--device=cpu", "--detector-size=64,48"]
    assert words in fdk(*common, *options, status=status).stderr
    kind = np.dtype(stored)
    order = ["--byte-order=big"] if kind.byteorder == ">" else []
    fdk(*common, f"--raw-type={kind.kind}{8 * kind.itemsize}", *order)


def test_stripes_and_hot_pixels_are_no_wrong_raw_layout(fdk, tmp_path):
    rows = np.arange(16)[:, None] + np.zeros(256)
    (9000 + 8000 * (rows % 2)).astype("u2").tofile(tmp_path / "plates.dat")
    dark = (100 + 5 * rows).astype("u2")
    dark[::3, ::50] = 60000
    dark.tofile(tmp_path / "dark.dat")
    layout = ["--detector-size=256,16", "--views=1", "--dark=dark.dat"]
    assert "seem" not in fdk("info", "plates.dat", *layout, status=2).stderr


@pytest.mark.parametrize("separator", [" ", ",", "; ", "\u00b0\n"])
def test_angles_in_a_row_or_with_their_sign(reconstruct, expected, tmp_path, separator):
    (tmp_path / "a.txt").write_text(separator.join(map(str, range(0, 360, 10))), "utf-8")
    options = [option for option in OPTIONS if option != "--arc=360"]
    volume = reconstruct(
        "plain.dat", "--detector-size=40,12", "--angles=a.txt", "--views=36", *options
    )
    np.testing.assert_allclose(volume, expected, atol=1e-4 * expected.max())


@pytest.mark.parametrize("kind", ["uncorrected", "corrected", "copy of a view"])
def test_flats_among_the_views_are_used_if_the_views_need_them(fdk, reconstruct, tmp_path, kind):
    scan = Scan(columns=64, rows=24, angles=turn(48))
    integrals = project_vectors(body_with_beads(12), scan.vectors(), scan.columns, scan.rows)
    random = np.random.default_rng(5)
    gain = random.normal(1, 0.02, integrals.shape[1:]) + np.linspace(-0.1, 0.1, scan.columns)
    counts = 40000 * np.exp(-integrals)
    views = random.poisson(counts * gain + 900 if kind == "uncorrected" else counts).astype("u2")
    write_folder(tmp_path / "scan", views)
    flat = views[0] if kind == "copy of a view" else random.poisson(40000 * gain + 900)
    tifffile.imwrite(tmp_path / "scan/flat_1.tif", flat.astype("u2"))
    tifffile.imwrite(tmp_path / "scan/dark_1.tif", np.full(gain.shape, 900, "u2"))
    options = [*scan.options(), "--arc=360", "--device=cpu"]
    stated = ["--flat=scan", "--dark=scan"] if kind == "uncorrected" else ["--flat=none"]
    expected = reconstruct("scan", *options, *stated)
    np.testing.assert_array_equal(reconstruct("scan", *options), expected)
    fdk("reconstruct", "volume.fdk.ini", "--device=cpu", "-o", "again.raw")
    np.testing.assert_array_equal(read_volume(tmp_path / "again.raw").values, expected)


def test_the_views_are_not_their_own_flats(fdk, views, tmp_path):
    write_folder(tmp_path / "scan", views)
    assert "named as a dark" in fdk("info", "scan", *OPTIONS, "--dark=scan/", status=3).stderr


def test_a_pattern_is_recorded_and_repeats(fdk, reconstruct, expected, views, tmp_path):
    write_folder(tmp_path / "scan", views)
    for number in range(30):
        tifffile.imwrite(tmp_path / f"scan/other{number}.tif", views[0])
    assert "quoted pattern" in fdk("info", "scan", *OPTIONS, status=3).stderr
    reconstruct("scan/view*.tif", *OPTIONS)
    fdk("reconstruct", "volume.fdk.ini", "--device=cpu", "-o", "again.raw")
    np.testing.assert_array_equal(read_volume(tmp_path / "again.raw").values, expected)


@pytest.mark.parametrize("name", ["made.dat", "made.tif", "made/"])
def test_simulated_projections_need_no_options(fdk, reconstruct, name):
    geometry = ["--sod=100", "--sdd=200", "--pixel=1", "--detector-size=32,8", "--views=24"]
    fdk("simulate", "beads", *geometry, "--device=cpu", "-o", name)
    assert reconstruct(name, "--device=cpu").shape == (8, 32, 32)


def test_a_run_inherits_nothing_from_the_record_of_the_last(fdk, views, tmp_path):
    write_folder(tmp_path / "scan", views)
    fdk("reconstruct", "scan", *OPTIONS, "--bin=2", "-o", "scan.raw")
    fdk("reconstruct", "scan", *OPTIONS, "-o", "scan.raw", "--force")
    assert read_volume(tmp_path / "scan.raw").values.shape == (12, 40, 40)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda path: path.unlink(), "scan/view40.tif is missing"),
        (lambda path: path.write_bytes(path.read_bytes()[:-1]), "scan/view40.tif is truncated"),
        (lambda path: path.write_bytes(b"II*\0" + bytes(99)), "scan/view40.tif is damaged"),
        (lambda path: tifffile.imwrite(path, np.ones((12, 39), "u2")), "view40.tif is 39 x 12"),
        (lambda path: tifffile.imwrite(path, np.ones((12, 40), "f2")), "16-bit float pixels"),
    ],
)
def test_a_bad_view_gives_one_line_and_no_output(fdk, views, tmp_path, damage, words):
    write_folder(tmp_path / "scan", views)
    damage(tmp_path / "scan/view40.tif")
    lines = fdk("reconstruct", "scan", *OPTIONS, "--quiet", "-o", "v.raw", status=3).stderr
    assert words in lines
    assert lines.count("\n") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["scan"]


def start_watching(folder):
    arguments = ["scan", *OPTIONS, "--watch", "--views=36", "--watch-timeout=60", "-o", "live.raw"]
    run = subprocess.Popen([FDK, "reconstruct", *arguments], cwd=folder, stderr=subprocess.PIPE)
    assert any(b"watching" in line for line in run.stderr)
    return run


def test_watching_a_scanner_that_preallocates(expected, views, tmp_path):
    with start_watching(tmp_path) as run:
        write_folder(tmp_path / "scan", np.zeros_like(views))
        for number, view in enumerate(views):
            pixels = tifffile.memmap(tmp_path / f"scan/view{2 * number}.tif")
            pixels[:7] = view[:7]
            time.sleep(0.6 if number in (0, 20, 35) else 0)
            pixels[7:] = view[7:]
            pixels.flush()
        assert run.wait(60) == 0, run.stderr.read()
    np.testing.assert_array_equal(read_volume(tmp_path / "live.raw").values, expected)


@pytest.mark.parametrize("present", [0, 9])
def test_a_watch_can_be_stopped(views, tmp_path, present):
    write_folder(tmp_path / "scan", views[:present])
    with start_watching(tmp_path) as run:
        time.sleep(0.6)
        run.send_signal(signal.SIGTERM)
        assert run.wait(30) != 0
    assert not (tmp_path / "live.raw").exists()
