"""A single image whose rows are the views."""

import numpy as np
import pytest
import tifffile
from analytic import Scan, body_with_beads, read_volume, turn

KNOWN = ["--sod=150", "--sdd=300", "--pixel=1"]


def projected(angles):
    return Scan(rows=1, angles=angles, axis_column=49.2).project(body_with_beads(19)).astype("f4")


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize(
    ("angles", "turning", "counting"),
    [
        (turn(120), ["--angle-step=3"], []),
        (np.arange(121) * 3, ["--angle-step=3"], []),
        (turn(110), ["--angle-step=3.273"], []),
        (turn(120), [], ["--detector-size=96,1"]),
        (turn(100, 220), ["--arc=220", "--view-stride=2"], ["--views=100"]),
    ],
    ids=["step", "both ends", "rounded step", "size", "count"],
)
def test_a_sinogram_gives_the_volume_of_its_views(
    fdk, tmp_path, angles, turning, counting, compression
):
    views = projected(angles)
    tifffile.imwrite(tmp_path / "lone.tif", views[:, 0], compression=compression)
    views.tofile(tmp_path / "views.dat")
    raw = ["views.dat", "--detector-size=96,1", "--raw-type=f32"]
    fdk("reconstruct", *raw, *KNOWN, *turning, "-o", "views.raw")
    run = fdk("reconstruct", "lone.tif", *KNOWN, *turning, *counting, "-o", "out.raw")
    assert f"sinogram: {len(views)} views" in run.stderr
    fdk("reconstruct", "out.fdk.ini", "-o", "again.raw")
    expected = read_volume(tmp_path / "views.raw").values
    assert expected.max() > 0.01
    for name in ("out.raw", "again.raw"):
        assert np.array_equal(read_volume(tmp_path / name).values, expected)


@pytest.mark.parametrize("turning", [[], ["--angle-step=2"], ["--arc=360"]])
def test_an_image_that_may_be_one_view_is_refused(fdk, tmp_path, turning):
    tifffile.imwrite(tmp_path / "lone.tif", projected(turn(120))[:, 0])
    run = fdk("reconstruct", "lone.tif", *KNOWN, *turning, "-o", "out.raw", status=2)
    assert "--detector-size 96,1 --views 120" in run.stderr


def test_a_radiograph_with_a_row_for_each_step_is_refused(fdk, tmp_path):
    view = Scan(rows=120, angles=np.array([30.0])).project(body_with_beads(19))[0]
    tifffile.imwrite(tmp_path / "lone.tif", view.astype("f4"))
    run = fdk("reconstruct", "lone.tif", *KNOWN, "--angle-step=3", "-o", "out.raw", status=2)
    assert "the rows of lone.tif do not look like the views of one turn" in run.stderr


def test_options_that_do_not_suit_a_lone_image_say_so(fdk, tmp_path):
    tifffile.imwrite(tmp_path / "lone.tif", projected(turn(120))[:, 0])
    np.savetxt(tmp_path / "angles.txt", turn(120))
    job = ["reconstruct", "lone.tif", *KNOWN, "--angles=angles.txt", "-o", "out.raw"]
    assert "give --views 120 if it is a sinogram" in fdk(*job, status=3).stderr
    assert "transpose it" in fdk(*job, "--views=120", "--axis=horizontal", status=2).stderr
    fdk(*job, "--views=120")


def test_one_view_is_backprojected_at_the_angle_in_a_file(fdk, tmp_path):
    view = Scan(angles=np.array([30.0])).project(body_with_beads(19))[0]
    tifffile.imwrite(tmp_path / "lone.tif", view.astype("f4"))
    (tmp_path / "angles.txt").write_text("30\n")
    fdk("reconstruct", "lone.tif", *KNOWN, "--angles=angles.txt", "-o", "out.raw")
    assert read_volume(tmp_path / "out.raw").values.any()
