"""Every output format, read by other programs' libraries, and what protects the user's files."""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest
import tifffile
from analytic import Scan, ball, read_volume, rod, write_scan

BEAD_MM = np.array([9.0, -4.0, 2.5])
VOXEL_MM = np.array([0.3, 0.5, 0.2])
SIZE = np.array([133, 61, 67])
ORIGIN_MM = np.array([1.0, -2.0, 0.5]) - (SIZE - 1) / 2 * VOXEL_MM
TYPES = {
    "f32": ([], np.float32),
    "u16": (["--type=u16"], np.uint16),
    "u8": (["--type=u8", "--window=-0.1,0.3"], np.uint8),
    "i16": (["--type=i16", "--water=0.02"], np.int16),
}


@pytest.fixture
def reconstruct(fdk, tmp_path):
    scan = Scan()
    solids = [rod(0.02, 16), ball(0.2, BEAD_MM, 2)]
    views = scan.project(solids, samples=2)
    arguments = [*write_scan(tmp_path, scan, views), "--device=cpu", "--size=133,61,67"]
    arguments += ["--voxel=0.3,0.5,0.2", "--center=1,-2,0.5"]

    def run(output, *options, status=0):
        return fdk("reconstruct", *arguments, "-o", output, *options, status=status)

    return run


# Each reader gives the stored values, the voxel, the origin, and the scale and offset to 1/mm.


def fields(text, separator):
    pairs = (line.partition(separator) for line in text.splitlines())
    return {key.strip(): value.strip() for key, _, value in pairs}


def read_with_itk(path):
    itk = pytest.importorskip("SimpleITK")
    image = itk.ReadImage(str(path))
    assert image.GetDirection() == tuple(np.eye(3).flat)
    header = path.read_bytes()[:1024].decode()
    if path.suffix == ".nrrd":
        mapping = [image.GetMetaData(f"fdk_value_{key}") for key in ("scale", "offset")]
    else:
        keys = ("ElementToIntensityFunctionSlope", "ElementToIntensityFunctionOffset")
        mapping = [fields(header, "=")[key] for key in keys]
    return itk.GetArrayFromImage(image), image.GetSpacing(), image.GetOrigin(), mapping


def read_with_pynrrd(path):
    values, header = pytest.importorskip("nrrd").read(str(path), index_order="C")
    mapping = header["fdk_value_scale"], header["fdk_value_offset"]
    return values, np.diag(header["space directions"]), header["space origin"], mapping


def read_vgi(path):
    header = fields(path.read_text(), "=")
    kind = {"float": "f", "unsigned integer": "u", "signed integer": "i"}[header["Datatype"]]
    values = np.fromfile(
        path.parent / header["Name"], f"<{kind}{int(header['BitsPerElement']) // 8}"
    )
    origin, scale, offset = (part.split()[1:] for part in header["text"].split(","))
    shape = [int(side) for side in header["Size"].split()[::-1]]
    return values.reshape(shape), header["resolution"].split(), origin, scale + offset


def read_with_tifffile(path):
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    with tifffile.TiffFile(files[0]) as tiff:
        labels, page = tiff.imagej_metadata, tiff.pages[0]
        voxel = [*(1 / np.array(page.resolution)), labels["spacing"]]
        values = tifffile.imread(files) if path.is_dir() else tiff.asarray()
        assert path.is_dir() or np.array_equal([p.asarray() for p in tiff.pages], values)
    assert labels["unit"] == "mm"
    origin = [-labels[f"{axis}origin"] * step for axis, step in zip("xyz", voxel, strict=True)]
    scale = labels.get("c1", labels["fdk_value_scale"])
    return values, voxel, origin, (scale, labels.get("c0", labels["fdk_value_offset"]))


def zarr_levels(path):
    reader = pytest.importorskip("ome_zarr.reader")
    node = next(reader.Reader(pytest.importorskip("ome_zarr.io").parse_url(path))())
    assert [axis["unit"] for axis in node.metadata["axes"]] == ["millimeter"] * 3
    places = node.metadata["coordinateTransformations"]
    return [
        (np.asarray(values), scale["scale"][::-1], shift["translation"][::-1])
        for values, (scale, shift) in zip(node.data, places, strict=True)
    ]


def read_with_ome_zarr(path):
    attributes = json.loads((path / ".zattrs").read_text())
    return *zarr_levels(path)[0], (attributes["fdk_value_scale"], attributes["fdk_value_offset"])


def bead_position(values, voxel, origin):
    weights = np.maximum(values - 0.06, 0)
    index = np.array([(weights * grid).sum() for grid in np.indices(values.shape)]) / weights.sum()
    return origin + index[::-1] * voxel


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("v.mhd", read_with_itk),
        ("v.mha", read_with_itk),
        ("v.nrrd", read_with_itk),
        ("v.nrrd", read_with_pynrrd),
        ("v.vgi", read_vgi),
        ("v.tif", read_with_tifffile),
        ("v/", read_with_tifffile),
        ("v.zarr", read_with_ome_zarr),
    ],
)
def test_other_programs_read_values_spacing_and_hand(reconstruct, tmp_path, name, read):
    reconstruct("plain.raw")
    plain = np.fromfile(tmp_path / "plain.raw", "<f4").reshape(SIZE[::-1])
    for options, dtype in TYPES.values():
        reconstruct(name, "--force", *options)
        stored, *numbers = read(tmp_path / name)
        voxel, origin, (scale, offset) = (np.array(part, float) for part in numbers)
        assert stored.dtype == dtype
        assert voxel == pytest.approx(VOXEL_MM, rel=1e-9)
        assert origin == pytest.approx(ORIGIN_MM, rel=1e-9)
        values = offset + scale * stored
        assert np.abs(values - plain).max() <= (0 if dtype == np.float32 else 0.51 * scale)
        assert bead_position(values, voxel, origin) == pytest.approx(BEAD_MM, abs=0.05)


def test_each_zarr_level_is_the_mean_of_the_last(reconstruct, tmp_path):
    reconstruct("v.ome.zarr", "--size=531,261,9", "--voxel=0.08,0.1,0.9")
    levels = zarr_levels(tmp_path / "v.ome.zarr")
    assert len(levels) == 5
    for (fine, voxel, origin), (coarse, *place) in zip(levels, levels[1:], strict=False):
        even = np.pad(fine, [(0, side % 2) for side in fine.shape], "edge")
        means = even.reshape([n for side in coarse.shape for n in (side, 2)]).mean((1, 3, 5))
        assert np.abs(coarse - means).max() < 1e-7
        voxel = np.array(voxel)
        assert np.allclose(place, [2 * voxel, origin + voxel / 2])


def test_hounsfield_units_put_water_at_0_and_air_at_minus_1000(reconstruct, tmp_path):
    reconstruct("v.raw", "--water=0.02")
    middle = read_volume(tmp_path / "v.raw").values[5:15, 25:40]
    assert middle[..., 45:65].mean() == pytest.approx(0, abs=3)
    assert middle[..., :4].mean() == pytest.approx(-1000, abs=15)


def test_clipping_is_counted(reconstruct, tmp_path):
    notes = reconstruct("v.tif", "--type=u8", "--window=-1,0.1").stderr
    reconstruct("v.raw")
    above = (read_volume(tmp_path / "v.raw").values > 0.1 + 0.5 * 1.1 / 255).sum()
    counted = int(notes.split("0 values below the range of uint8 and ")[1].split()[0])
    assert abs(counted - above) <= 2 < above


def test_the_record_repeats_the_run(fdk, reconstruct, tmp_path):
    reconstruct("v.raw", "--type=u16", "--filter=hann")
    fdk("reconstruct", "v.fdk.ini", "-o", "again.raw", "--device=cpu")
    assert (tmp_path / "again.raw").read_bytes() == (tmp_path / "v.raw").read_bytes()
    done = fdk("reconstruct", "v.fdk.ini", "-o", "v.raw", "--force", "--device=cpu", status=4)
    assert "would replace the input v.fdk.ini" in done.stderr


def test_outputs_of_one_stem_keep_their_own_records(reconstruct, tmp_path):
    for name in ("v.raw", "v.tif", "v/"):
        reconstruct(name)
    reconstruct("v.tif", "--force")
    records = {path.name: path.read_text().split("\n")[0] for path in tmp_path.glob("*.fdk.ini")}
    assert records == {
        "v.fdk.ini": "# Written by fdk with v.raw",
        "v.tif.fdk.ini": "# Written by fdk with v.tif",
        "v.folder.fdk.ini": "# Written by fdk with v",
    }


@pytest.mark.parametrize("stem", ["é 'a' \"b\" #1; c", " LIST", "50%s %n"])
def test_a_name_stays_text(fdk, reconstruct, stem):
    reconstruct(f"{stem}.raw")
    reconstruct(f"{stem}.vgi")
    fdk("compare", f"{stem}.mhd", f"{stem}.vol", "--max-error=0")


@pytest.mark.parametrize(
    ("name", "linked"),
    [(name, True) for name in ("50% scan.raw", "%03d.dat", "LIST%.raw", "café", "space ")]
    + [(name, False) for name in ("LIST 2.raw", "LOCAL", " a.raw", "~a.raw", "=a.raw", "été.raw")],
)
def test_itk_opens_a_header_whatever_the_name(fdk, reconstruct, tmp_path, name, linked):
    (tmp_path / "old%d").mkdir()
    messages = reconstruct(f"old%d/{name}", "--format=raw", "--size=9,8,7").stderr
    folder = (tmp_path / "old%d").rename(tmp_path / "new%d")
    assert sum(path.is_symlink() for path in folder.iterdir()) == linked
    assert messages.count(".fdk-link") == linked
    (header,) = folder.glob("*.mhd")
    fdk("compare", header, folder / name, "--max-error=0")
    assert read_with_itk(header)[0].tobytes() == (folder / name).read_bytes()


def test_other_headers_take_such_names(fdk, reconstruct, tmp_path):
    reconstruct("50% é.nrrd")
    reconstruct("space ", "--format=vgi")
    fdk("compare", "space .vgi", "50% é.nrrd", "--max-error=0")
    path = tmp_path / "50% é.nrrd"
    np.testing.assert_array_equal(read_with_itk(path)[0], read_with_pynrrd(path)[0])


def test_the_link_is_an_output_like_the_others(reconstruct, tmp_path):
    small, link = "--size=9,8,7", tmp_path / "5+25+2B25.raw.fdk-link"
    link.symlink_to("scan.dat")
    assert "would replace the input" in reconstruct("5%+25.raw", "--force", status=4).stderr
    link.unlink()
    link.write_text("mine")
    before = snapshot(tmp_path)
    assert f"{link.name} exists" in reconstruct("5%+25.raw", status=4).stderr
    assert snapshot(tmp_path) == before
    reconstruct("5%+25.raw", small, "--force")
    reconstruct("5+25%.raw", small)
    assert os.readlink(link) == "5%+25.raw"
    reconstruct("5%+25.raw", small, "--resume")
    link.unlink()
    reconstruct("5%+25.raw", small, "--resume", status=4)


def test_a_name_too_long_for_its_link_is_still_written(reconstruct, tmp_path):
    stem = "a" * 200 + "%" * 20
    assert "they can open a .mha" in reconstruct(f"{stem}.raw", "--size=9,8,7").stderr
    assert (tmp_path / f"{stem}.mhd").read_text().endswith(f"ElementDataFile = {stem}.raw\n")
    reconstruct(f"{stem}.raw", "--size=9,8,7", "--resume")


def test_without_links_the_header_holds_the_name_itself(fdk, reconstruct, tmp_path, monkeypatch):
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    source = "#include <errno.h>\nint symlink(char *a, char *b) { errno = EPERM; return -1; }"
    build = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "no_links.so"]
    subprocess.run(build, input=source, text=True, check=True)
    monkeypatch.setenv("LD_PRELOAD", "./no_links.so")
    monkeypatch.setenv("ASAN_OPTIONS", "verify_asan_link_order=0")
    assert "they can open a .mha" in reconstruct("50% scan.raw").stderr
    assert (tmp_path / "50% scan.mhd").read_text().endswith("ElementDataFile = 50% scan.raw\n")
    assert len(list(tmp_path.glob("50*"))) == 3
    fdk("compare", "50% scan.mhd", "50% scan.raw", "--max-error=0")
    reconstruct("50% scan.raw", "--resume")


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["taken.raw"], 4, "taken.raw exists; use --force"),
        (["header.raw"], 4, "header.mhd exists"),
        (["record.tif"], 4, "record.fdk.ini exists"),
        (["dangling.raw"], 4, "dangling.raw exists"),
        (["full/"], 4, "full exists; use --force"),
        (["full/", "--format=zarr", "--force"], 4, "no OME-Zarr volume from fdk"),
        (["scan.dat", "--force"], 4, "would replace the input"),
        (["soft.raw", "--force"], 4, "would replace the input"),
        (["hard.raw", "--force"], 4, "would replace the input"),
        (["./", "--force"], 4, "holds the input"),
        (["pipe.raw", "--force"], 4, "is a device or a pipe"),
        (["folder.raw", "--force"], 4, "is a folder"),
        (["taken.raw/", "--force"], 4, "is not a folder"),
        (["nowhere/v.raw"], 4, "there is no folder nowhere"),
        (["v" * 250 + ".raw"], 4, "too long"),
        (["v.raw", "--size=65536", "--voxel=1e-4"], 4, "GiB of disk space"),
        (["v.tif", "--size=30000,30000,1", "--voxel=1e-4"], 4, "over 2 GiB"),
        (["v.nii"], 2, "gives no format"),
        (["v.raw", "--format=tiff"], 2, "end it in .tif"),
        (["a\nb.raw"], 2, "line break"),
        (["v.raw", "--type=i16"], 2, "give --water"),
        (["v.raw", "--type=u8", "--water=0.02"], 2, "i16 or f32"),
        (["v.raw", "--type=u8", "--window=1,0"], 2, "low end"),
    ],
)
def test_a_refusal_changes_nothing(reconstruct, tmp_path, arguments, status, words):
    for folder in ("full", "folder.raw"):
        (tmp_path / folder).mkdir()
    for name in ("taken.raw", "header.mhd", "record.fdk.ini", "full/0"):
        (tmp_path / name).write_text("mine")
    (tmp_path / "dangling.raw").symlink_to("gone")
    (tmp_path / "soft.raw").symlink_to("scan.dat")
    os.link(tmp_path / "scan.dat", tmp_path / "hard.raw")
    os.mkfifo(tmp_path / "pipe.raw")
    before = snapshot(tmp_path)
    assert words in reconstruct(*arguments, status=status).stderr.splitlines()[-1]
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("name", "others"),
    [
        ("v/", ["notes.txt", "slice_00099.tif", "old/slice_00001.tif"]),
        ("v.zarr/", ["notes.txt", "0/1/notes.txt", "labels/0/.zarray"]),
    ],
)
def test_force_replaces_our_files_in_a_folder_and_no_others(reconstruct, tmp_path, name, others):
    (tmp_path / name).mkdir()
    reconstruct(name)
    (tmp_path / "fresh").mkdir()
    reconstruct(f"fresh/{name}", "--size=20,20,5")
    for folder in (tmp_path / name, tmp_path / "fresh" / name):
        for other in others:
            (folder / other).parent.mkdir(parents=True, exist_ok=True)
            (folder / other).write_text("not from fdk at all")
    reconstruct(name, "--size=20,20,5", "--force")
    replaced, fresh = (
        {path.relative_to(root): data for path, data in snapshot(root).items()}
        for root in (tmp_path / name, tmp_path / "fresh" / name)
    )
    assert replaced == fresh
