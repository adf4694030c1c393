"""`disk_benchmark` on this machine. The host lab has the throttled disk."""

from tests.lab.ansible import Ansible, step


def test_it_measures_within_its_bounds_leaves_nothing_and_refuses_bad_input(tmp_path):
    folder = tmp_path / "a {b} 'c'"
    folder.mkdir()
    path = {"path": str(folder)}
    refusals = {
        "not a directory": {"path": str(tmp_path / "absent")},
        "size: 1 is out of range": {**path, "size": 1},
        "size: 2GiB is out of range": {**path, "size": "2GiB"},
        "is not a duration": {**path, "max_duration": "soon"},
    }
    run = Ansible().tasks(
        [
            step("disk_benchmark", {**path, "size": 2300 * 600, "max_duration": "5m"}, name="whole"),
            step("disk_benchmark", {**path, "size": 2300 * 5}, name="few"),
            step("disk_benchmark", {**path, "size": "64MiB", "max_duration": "10ms"}, name="cut short"),
            step("disk_benchmark", path, name="check", check_mode=True),
            *(step("disk_benchmark", options, name=cause) for cause, options in refusals.items()),
        ]
    )
    whole = run["whole"]
    assert (whole["samples"], whole["suitable"]) == (600, whole["fsync_p99_ms"] < 10), run.output
    assert whole["fsync_p50_ms"] <= whole["fsync_p99_ms"] <= whole["fsync_max_ms"]
    assert (run["few"]["samples"], run["few"]["suitable"], "too few" in run["few"].warnings) == (5, None, True)
    assert run["cut short"]["samples"] < 2**26 // 2300
    assert (run["check"]["samples"], run["check"]["suitable"]) == (0, None)
    for cause in refusals:
        assert (run[cause].failed, cause in run[cause].msg) == (True, True), run[cause]
    assert (run.changed, list(folder.iterdir())) == (False, [])
