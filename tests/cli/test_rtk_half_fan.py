"""A half-fan scan that RTK simulates on a real gantry's geometry, against RTK's own FDK."""

import functools

import numpy as np
import pytest
from analytic import BODY_MU, Ellipsoid, Volume, ball, read_volume
from phantom_cases import assert_right, plain_body, rms

SOLIDS = [
    Ellipsoid(BODY_MU, (5, 0, -8), (170, 400, 130)),
    ball(0.04, (110, 20, 30), 18),
    ball(0.04, (-40, -25, 80), 18),
    ball(0.04, (-70, 5, -60), 18),
]
PIXEL_MM, VOXEL_MM = 3.2, 4.0
SIZE = (100, 29, 100)


def blank(itk, size, spacing):
    image = itk.image_from_array(np.zeros(size[::-1], "f4"))
    image.SetSpacing([spacing] * 3)
    image.SetOrigin([-spacing * (n - 1) / 2 for n in size])
    return image


@pytest.fixture(scope="module")
def itk():
    module = pytest.importorskip("itk")
    if not hasattr(module, "RTK"):
        pytest.skip("itk-rtk is not installed")
    return module


@functools.cache
def rtk_views_and_volume(itk, path):
    rtk, image = itk.RTK, itk.Image[itk.F, 3]
    geometry = rtk.read_geometry(str(path))
    views = blank(itk, (128, 64, len(geometry.GetGantryAngles())), PIXEL_MM)
    for solid in SOLIDS:
        tracer = rtk.RayEllipsoidIntersectionImageFilter[image, image].New(
            Input=views, Geometry=geometry, Density=solid.mu, Center=solid.centre, Axis=solid.radii
        )
        tracer.Update()
        views = tracer.GetOutput()
        views.DisconnectPipeline()
    weights = rtk.DisplacedDetectorImageFilter.New(Input=views, Geometry=geometry, InPlace=False)
    fdk = rtk.FDKConeBeamReconstructionFilter.New(Geometry=geometry)
    fdk.SetInput(0, blank(itk, SIZE, VOXEL_MM))
    fdk.SetInput(1, weights.GetOutput())
    fdk.Update()
    volume = fdk.GetOutput()
    return views, Volume(
        itk.array_from_image(volume), np.full(3, VOXEL_MM), np.array(volume.GetOrigin())
    )


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_agrees_with_rtk_and_is_no_further_from_the_phantom(fdk, tmp_path, test_data, device, itk):
    path = test_data / "metadata/rtk/geometry_elekta.xml"
    views, theirs = rtk_views_and_volume(itk, path)
    itk.imwrite(views, str(tmp_path / "views.mha"))
    grid = ["--size", ",".join(map(str, SIZE)), "--voxel", VOXEL_MM]
    fdk(
        "reconstruct", "views.mha", "--rtk-geometry", path, *grid, "--device", device, "-o", "v.raw"
    )
    ours = read_volume(tmp_path / "v.raw")

    assert np.allclose(ours.origin, theirs.origin)
    assert_right(theirs, SOLIDS, "RTK", axis=1)
    assert_right(ours, SOLIDS, axis=1)
    body = plain_body(ours, SOLIDS)
    truth = sum(solid.mu * ours.inside(solid) for solid in SOLIDS)
    assert rms((ours.values - theirs.values)[body]) < 0.01 * BODY_MU
    assert rms((ours.values - truth)[body]) <= rms((theirs.values - truth)[body])
