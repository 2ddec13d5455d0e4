"""Split, capped, resumed, ranked, batched and watched runs all give the plain run's volume."""

import functools
import io
import json
import os
import pty
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import tifffile
from conftest import FDK, sanitized

SLICES = 64
BOUNDS = {"cpu": 1e-4, "cuda": 1e-3}  # as shares of the volume's peak
REPORT = ("--report", "report.json")
# Roll and ring removal make a slab depend on rows beyond its own, and on every view.
HARD = ("--axis-column", 47.8, "--roll", 1.5, "--rings", 1, "--direction", "cw")
HARD += ("--size", f"128,128,{SLICES}", "--voxel", "0.075,0.075,0.1")
IN_SLOW_STEPS = ("--device", "cpu", "--threads", 1, "--slabs", 32)


def write_scan(folder, views=120):
    """Writes noisy 16-bit TIFFs of 96 x 64, and returns their scan file."""
    command = [FDK, "bench", "--size", f"96,96,{SLICES}", "--views", str(views)]
    subprocess.run(
        [*command, "--device", "cpu", "--files", folder], check=True, capture_output=True
    )
    return folder.with_name(f"{folder.name}.fdk.ini")


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    return write_scan(tmp_path_factory.mktemp("scan") / "views")


@functools.cache
def plain_on(scan, device):
    """The volume of a run with the HARD options in one piece."""
    output = scan.with_name(f"{device}.raw")
    command = [FDK, "reconstruct", scan, "-o", output, *HARD, "--device", only_one(device)]
    subprocess.run(list(map(str, [*command, "--slabs", 1])), check=True, capture_output=True)
    volume = np.fromfile(output, "<f4")
    assert volume.reshape(SLICES, 128, 128)[28:36, 40:88, 40:88].mean() == pytest.approx(0.02, 0.05)
    return volume


@pytest.fixture
def plain(scan):
    return plain_on(scan, "cpu")


def only_one(device):
    return "cuda:0" if device == "cuda" else device


def assert_same(path, plain, bound=BOUNDS["cpu"]):
    assert np.abs(np.fromfile(path, "<f4") - plain).max() <= bound * np.abs(plain).max()


def report(folder):
    return json.loads((folder / "report.json").read_text())


def start(folder, *arguments):
    command = list(map(str, [FDK, "reconstruct", *arguments]))
    return subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True)


def slices_on_disk(folder):
    try:
        marks = next(folder.glob("*.fdk-journal")).read_bytes()[-SLICES:]
    except (StopIteration, FileNotFoundError):
        return 0
    return marks.count(b"#")


def wait_for(condition, process):
    """Returns once the condition holds or the process has ended."""
    while not condition() and process.poll() is None:
        time.sleep(0.0005)


def start_and_reach(folder, scan, slices, *options, output="out.raw"):
    """A run that is frozen with at least this many slices on disk."""
    process = start(folder, scan, "-o", output, *HARD, *IN_SLOW_STEPS, *options)
    wait_for(lambda: slices_on_disk((folder / output).parent) >= slices, process)
    process.send_signal(signal.SIGSTOP)
    return process


def kill(process):
    process.kill()
    process.communicate()


# Splitting


@pytest.mark.parametrize("slabs", [2, 7])
def test_slabs_leave_no_seams(fdk, tmp_path, scan, device, slabs):
    fdk(
        "reconstruct",
        scan,
        "-o",
        "out.raw",
        *HARD,
        "--device",
        only_one(device),
        "--slabs",
        slabs,
        *REPORT,
    )
    assert report(tmp_path)["plan"]["slabs"] == slabs
    assert_same(tmp_path / "out.raw", plain_on(scan, device), BOUNDS[device])


def test_the_least_cap_is_named_and_does(fdk, tmp_path, scan, device):
    option = "--memory" if device == "cpu" else "--gpu-memory"
    command = ("reconstruct", scan, "-o", "out.raw", *HARD, "--device", device, *REPORT)
    refusal = fdk(*command, option, "20K", status=5).stderr
    assert not list(tmp_path.iterdir())
    least = re.search(rf"least that would do is {option} (\d+M)", refusal)[1]
    fdk(*command, option, least)
    assert report(tmp_path)["plan"]["slabs"] > 1
    assert_same(tmp_path / "out.raw", plain_on(scan, device), BOUNDS[device])


def test_workers_share_one_card(fdk, tmp_path, scan, gpu):
    fdk("reconstruct", scan, "-o", "out.raw", *HARD, "--device", f"{gpu}:0,0,0", *REPORT)
    assert report(tmp_path)["plan"]["workers"] == 3
    assert_same(tmp_path / "out.raw", plain_on(scan, gpu), BOUNDS[gpu])


def test_a_volume_ten_times_the_cap(fdk, tmp_path, scan):
    options = (scan, "--size", "400,400,264", "--voxel", 0.024, "--rings", 1, "--roll", 1.5)
    options += ("--axis-column", 47.8, "--view-stride", 3, "--device", "cpu")
    fdk("reconstruct", *options, "-o", "whole.raw")
    fdk("reconstruct", *options, "-o", "out.raw", "--memory", "16M", "--threads", 16, *REPORT)
    assert (tmp_path / "out.raw").stat().st_size > 10 * 16 * 2**20
    assert sanitized() or report(tmp_path)["peak_memory_bytes"] <= (16 + 32) * 2**20
    assert_same(tmp_path / "out.raw", np.fromfile(tmp_path / "whole.raw", "<f4"))
    for volume in tmp_path.glob("*.raw"):
        volume.unlink()


def test_the_largest_search_fits_beside_a_small_cap(fdk, tmp_path):
    geometry = ("--sod=500", "--sdd=1000", "--pixel=0.25", "--detector-size=512,72", "--device=cpu")
    fdk("simulate", "beads", *geometry, "--views=192", "--axis-column=258", "-o", "views.dat")
    options = ("--axis-column=auto", "--size=8,8,1", "--memory=4M", "--threads=16", "--device=cpu")
    fdk("reconstruct", "views.dat", *options, "-o", "out.raw", *REPORT)
    assert sanitized() or report(tmp_path)["peak_memory_bytes"] <= (4 + 32) * 2**20


def test_bad_pixels_are_counted_once(fdk, tmp_path, scan):
    views = np.stack([tifffile.imread(path) for path in sorted(scan.parent.glob("views/*.tif"))])
    views[5, :, 40] = 0
    tifffile.imwrite(tmp_path / "views.tif", views)
    for slabs in (1, 9):
        options = ("--scan-file", scan, "--device", "cpu", "--slabs", slabs, "--force")
        done = fdk("reconstruct", "views.tif", "-o", "out.raw", *options)
        assert "repaired 64 pixels: 64 dead" in done.stderr


def test_a_voxel_that_overflows_is_an_error(fdk, tmp_path):
    views = np.zeros((8, 4, 16), "<f4")
    views[:, :, 8] = 3e38
    views.tofile(tmp_path / "views.dat")
    options = ("--detector-size", "16,4", "--raw-type", "f32", "--values", "line-integral")
    options += ("--sod", 1, "--sdd", 2, "--pixel", 0.001, "--arc", 360, "--device", "cpu")
    assert "not finite" in fdk("reconstruct", "views.dat", "-o", "o.raw", *options, status=3).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["views.dat"]


# Resuming


@pytest.mark.parametrize("slices", [0, 1, 9, 20, 33, 47, 60, 64])
def test_a_kill_at_any_point_loses_no_finished_slab(fdk, tmp_path, scan, plain, slices):
    kill(start_and_reach(tmp_path, scan, slices))
    done, finished = slices_on_disk(tmp_path), (tmp_path / "out.raw").exists()
    fdk("reconstruct", scan, "-o", "out.raw", *HARD, "--device", "cpu", "--resume", *REPORT)
    assert finished or report(tmp_path)["plan"]["slices"] == SLICES - done
    assert_same(tmp_path / "out.raw", plain)


def test_a_run_killed_again_and_again_keeps_its_window(fdk, tmp_path, scan):
    for slices in (4, 20, 36):
        kill(start_and_reach(tmp_path, scan, slices, "--type", "u16", "--resume"))
    for output in ("out.raw", "whole.raw"):
        fdk(
            "reconstruct", scan, "-o", output, *HARD, "--type", "u16", "--device", "cpu", "--resume"
        )
    resumed, whole = (np.fromfile(tmp_path / name, "<u2") for name in ("out.raw", "whole.raw"))
    assert np.ptp(whole) > 20000
    assert np.abs(resumed.astype(int) - whole).max() <= 1
    assert "window = " in (tmp_path / "out.fdk.ini").read_text()


def test_resume_refuses_other_settings_or_inputs(fdk, tmp_path):
    scan = write_scan(tmp_path / "views")
    kill(start_and_reach(tmp_path, scan, 2))
    done = slices_on_disk(tmp_path)
    command = ("reconstruct", scan, "-o", "out.raw", *HARD, "--device", "cpu", "--resume")
    assert "changed" in fdk(*command, "--filter", "hann", status=4).stderr
    shutil.copy(tmp_path / "views/view_00001.tif", tmp_path / "views/view_00002.tif")
    assert "changed" in fdk(*command, status=4).stderr
    assert slices_on_disk(tmp_path) == done


def test_ctrl_c_says_how_to_go_on(tmp_path, scan):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a CI job may ignore it
    process = start_and_reach(tmp_path, scan, 2)
    signal.signal(signal.SIGINT, previous)
    process.send_signal(signal.SIGINT)
    process.send_signal(signal.SIGCONT)
    assert "--resume" in process.communicate()[1]
    assert process.returncode == -signal.SIGINT  # which ends a shell's loop too
    assert not (tmp_path / "out.raw").exists()


def test_two_runs_cannot_share_an_output(fdk, tmp_path, scan, plain):
    first = start_and_reach(tmp_path, scan, 2)
    for option in ("--force", "--resume"):
        fdk("reconstruct", scan, "-o", "out.raw", "--device", "cpu", option, status=4)
    first.send_signal(signal.SIGCONT)
    first.communicate()
    assert first.returncode == 0
    assert_same(tmp_path / "out.raw", plain)


@pytest.fixture
def small_disk(tmp_path):
    """A RAM disk of 8 MiB, mounted in a namespace of its own."""
    script = 'mount -t tmpfs -o size=8M small "$0" && echo mounted && cat'
    command = ["unshare", "-rm", "sh", "-c", script, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this user may not mount a RAM disk")
        yield Path(f"/proc/{holder.pid}/root{tmp_path}")


def test_a_full_disk_is_an_error_and_can_be_resumed(fdk, tmp_path, scan, plain, small_disk):
    command = ("reconstruct", scan, *HARD, "--device", "cpu")
    fdk(*command, "-o", small_disk / "big.raw", "--size", 200, "--voxel", 0.03, status=4)
    assert not list(small_disk.iterdir())

    output = f"{small_disk}/slices/"
    process = start_and_reach(tmp_path, scan, 2, output=output)
    with pytest.raises(OSError, match="No space"):
        (small_disk / "filler").write_bytes(bytes(8 * 2**20))
    process.send_signal(signal.SIGCONT)
    assert "--resume" in process.communicate()[1]
    assert process.returncode == 4
    (small_disk / "filler").unlink()
    fdk(*command, "-o", output, "--resume", *REPORT)
    assert report(tmp_path)["plan"]["slices"] < SLICES
    slices = [
        tifffile.imread(io.BytesIO(p.read_bytes())) for p in sorted(Path(output).glob("*.tif"))
    ]
    np.stack(slices).tofile(tmp_path / "v")
    assert_same(tmp_path / "v", plain)


# Ranks


@pytest.fixture
def mpirun(tmp_path):
    if not shutil.which("mpirun") or b"MPI_Init" not in FDK.read_bytes():
        pytest.skip("no MPI")

    def run(count, *arguments, common=(*HARD, "--device", "cpu"), last_rank_adds=""):
        # A shell tells the ranks apart, since Open MPI 5.0.7 crashes on "-n 2 a : -n 1 b".
        rank = f'[ $OMPI_COMM_WORLD_RANK != {count - 1} ] || more="{last_rank_adds}"'
        command = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", count, "sh", "-c"]
        command += [f'more=; {rank}; exec "$0" "$@" $more', FDK, "reconstruct", *common, *arguments]
        env = os.environ | {"LSAN_OPTIONS": "detect_leaks=0"}  # MPI frees little of its own
        command = list(map(str, command))
        return subprocess.run(
            command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=120, check=False
        )

    return run


def test_three_ranks_finish_what_one_began(tmp_path, scan, plain, mpirun):
    kill(start_and_reach(tmp_path, scan, 9))
    missing = SLICES - slices_on_disk(tmp_path)
    done = mpirun(3, scan, "-o", "out.raw", "--resume", *REPORT)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("wrote out.raw") == 1
    assert report(tmp_path)["plan"]["slices"] == missing
    assert_same(tmp_path / "out.raw", plain)


def test_three_ranks_share_one_window(fdk, tmp_path, scan, mpirun):
    assert mpirun(3, scan, "-o", "out.raw", "--type", "u16").returncode == 0
    fdk("reconstruct", scan, "-o", "one.raw", *HARD, "--type", "u16", "--device", "cpu")
    ranked, one = (np.fromfile(tmp_path / name, "<u2") for name in ("out.raw", "one.raw"))
    assert np.abs(ranked.astype(int) - one).max() <= 1


def test_one_failing_rank_ends_all_with_one_error(tmp_path, scan, mpirun):
    done = mpirun(3, scan, "-o", "out.raw", last_rank_adds="--memory 20K")
    assert done.returncode == 5
    assert done.stderr.count("rank 2: --memory is too small") == 1
    assert not list(tmp_path.iterdir())


def test_a_rank_that_fails_midway_stops_the_others(tmp_path, scan, mpirun):
    views = np.zeros((120, 64, 96), "<f4")
    views[:, 56:, ::2] = 3e38  # in rows that only the last rank reads
    tifffile.imwrite(tmp_path / "views.tif", views)
    options = ("--scan-file", scan, "--values", "line-integral", "--i0", "auto", "--rings", 0)
    done = mpirun(3, "views.tif", "-o", "out.raw", *options, "--slabs", 32)
    assert done.returncode == 3
    assert len(re.findall(r"rank 2: slice \d+ is not finite", done.stderr)) == 1
    assert not (tmp_path / "out.raw").exists()


# Batches


def test_a_batch_goes_past_a_bad_scan_and_skips_finished_ones(fdk, tmp_path, device):
    (tmp_path / "scans").mkdir()
    scans = [write_scan(tmp_path / "scans" / name, 40 + 2 * i) for i, name in enumerate("abcd")]
    (tmp_path / "scans/b/view_00007.tif").write_bytes(b"II*\0")
    command = ("reconstruct", "--batch", *scans, "-o", "out", "--device", device)

    def results(done):
        return [line.split()[1] for line in done.stdout.splitlines()[1:]]

    done = fdk(*command, *REPORT, status=1)
    assert results(done) == ["done", "failed", "done", "done"]
    assert "view_00007.tif" in done.stdout
    assert [entry["result"] for entry in report(tmp_path)] == results(done)
    fdk("reconstruct", scans[3], "-o", "d.raw", "--device", device)
    assert_same(tmp_path / "out/d.raw", np.fromfile(tmp_path / "d.raw", "<f4"))

    shutil.copy(tmp_path / "scans/b/view_00006.tif", tmp_path / "scans/b/view_00007.tif")
    assert results(fdk(*command)) == ["skipped", "done", "skipped", "skipped"]
    assert results(fdk(*command, "--filter", "hann", status=1)) == ["failed"] * 4


def test_ranks_and_batches_give_a_name_with_a_percent_sign_its_link(fdk, tmp_path, scan, mpirun):
    done = mpirun(2, scan, "-o", "5%.raw")
    assert done.stderr.count("5+25.raw.fdk-link") == 1
    assert (tmp_path / "5+25.raw.fdk-link").samefile(tmp_path / "5%.raw")
    (tmp_path / "6%").symlink_to(scan.parent / "views")
    command = ("reconstruct", "--batch", "6%", "-o", "out/", "--scan-file", scan, "--device", "cpu")
    fdk(*command)
    assert (tmp_path / "out/6+25.raw.fdk-link").samefile(tmp_path / "out/6%.raw")
    assert "skipped" in fdk(*command).stdout


def test_a_batch_keeps_scans_of_one_name_apart(fdk, tmp_path, scan):
    for folder in ("monday", "tuesday"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "scan").symlink_to(scan.parent / "views")
    command = ("reconstruct", "--batch", "-o", "out/", "--scan-file", scan, "--device", "cpu")
    fdk(*command, "monday/scan", "tuesday/scan/", "--format", "nrrd")
    names = sorted(path.name for path in tmp_path.glob("out/*.nrrd"))
    assert names == ["monday_scan.nrrd", "tuesday_scan.nrrd"]
    fdk(*command, "monday/scan", "monday/scan", status=2)


# Watching

ALL_STATED = ("--axis-column", 47.8, "--roll", 1.5, "--direction", "cw", "--truncation", "none")


@pytest.mark.parametrize("options", [HARD, ALL_STATED], ids=["rings", "view by view"])
def test_a_watched_scan(fdk, tmp_path, scan, device, options):
    options = ("--scan-file", scan, *options, "--device", device)
    fdk("reconstruct", scan.parent / "views", "-o", "plain.raw", *options)
    (tmp_path / "live").mkdir()
    process = start(tmp_path, "live", "-o", "out.raw", "--watch", "--watch-timeout", 60, *options)
    for path in sorted(scan.parent.glob("views/*.tif")):
        content = path.read_bytes()
        with (tmp_path / "live" / path.name).open("wb", buffering=0) as file:
            file.write(content[:5000])
            time.sleep(0.004)
            file.write(content[5000:])
    messages = process.communicate()[1]
    assert process.returncode == 0, messages
    plain = np.fromfile(tmp_path / "plain.raw", "<f4")
    assert_same(tmp_path / "out.raw", plain, BOUNDS[device])


def test_a_watch_gives_up_after_silence(fdk, tmp_path, scan):
    shutil.copytree(scan.parent / "views", tmp_path / "live", ignore=lambda _, n: sorted(n)[70:])
    options = ("--scan-file", scan, *ALL_STATED, "--device", "cpu", "--watch-timeout", 0.5)
    fdk("reconstruct", "live", "-o", "out.raw", "--watch", *options, status=3)
    assert [path.name for path in tmp_path.iterdir()] == ["live"]


# What a run says


def test_a_terminal_gets_a_bar_and_a_log_does_not(fdk, tmp_path, scan):
    command = ["reconstruct", scan, "-o", "out.raw", "--device", "cpu", "--force"]
    log = fdk(*command).stderr
    assert "\r" not in log
    assert re.search(r"96 x 96 x 64 .* on cpu .* in [\d.]+ s: [\d.]+ GUPS, corners skipped\n$", log)
    assert fdk(*command, "--quiet").stderr == ""

    # A watched scan that lacks its last view stays in progress.
    shutil.copytree(scan.parent / "views", tmp_path / "live", ignore=lambda _, n: sorted(n)[-1:])
    command[1:2] = ["live", "--scan-file", scan, *ALL_STATED, "--watch", "--watch-timeout", 60]
    screen, terminal = pty.openpty()
    process = subprocess.Popen(list(map(str, [FDK, *command])), cwd=tmp_path, stderr=terminal)
    os.close(terminal)
    shown = b""
    while not re.search(rb"\r\[#+ *\] \d+%", shown):
        shown += os.read(screen, 1000)
    kill(process)
    os.close(screen)


def test_the_report_has_the_timeline(fdk, tmp_path, scan):
    command = ("reconstruct", scan, "-o", "out.raw", "--device", "cpu")
    fdk(*command, "--report", "out.raw", "--force", status=2)
    fdk(*command, *REPORT)
    figures = report(tmp_path)
    stages = [figures["timeline"][name] for name in ("open_scan", "read", "backproject", "commit")]
    begins = [stage["begin_s"] for stage in stages]
    assert begins == sorted(begins)
    assert 0 < stages[-1]["end_s"] <= figures["seconds"]
    assert figures["gups"] == pytest.approx(96 * 96 * 64 * 120 / figures["seconds"] / 1e9, 0.01)
