"""Reconstructs views in their own type, with the geometry stated and nothing else."""

import tifffile
from analytic import read_volume


def reconstructor(fdk, folder, usual_scan):
    """A function of the views and options that gives the volume, or None, and the messages."""

    def run(views, *options, scan=usual_scan, device="cpu", status=0):
        tifffile.imwrite(folder / "views.tif", views, photometric="minisblack")
        fixed = ["--arc=360", "--device", device, "-o", "out.raw", "--force"]
        done = fdk("reconstruct", "views.tif", *scan.options(), *fixed, *options, status=status)
        return None if status else read_volume(folder / "out.raw"), done.stderr

    return run
