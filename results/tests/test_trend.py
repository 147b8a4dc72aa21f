import re
import shutil
import time

import numpy as np
import pytest

from nodrop_results import RunError, load_run
from nodrop_results.trend import update_trend


class Nightly:
    def __init__(self, make, folder):
        self.make, self.folder, self.night = make, folder, 0
        self.rng = np.random.default_rng(0)

    def add(self, nights, pps=10e6, result=None, **run_fields):
        for _ in range(nights):
            made = (result or self.make.result)(pps * self.rng.normal(1, 0.01))
            run = self.make.run([made], self.night, build=f"b{self.night}", **run_fields)
            self.make.store(run, self.folder)
            self.night += 1

    def update(self):
        return update_trend(self.folder)

    def alerts(self, nights, *arguments, **options):
        """The first bad build of each alert, with the job run after every night."""
        found = []
        for _ in range(nights):
            self.add(1, *arguments, **options)
            found += [each.first_bad.labels["build"] for each in self.update().new_regressions]
        return found

    def tags(self):
        page = self.update().dashboard.read_text()
        return re.findall(r'<span class="tag \w+">(.*?)<', page.partition("<h2>Series")[2])


@pytest.fixture
def nightly(make, tmp_path):
    return Nightly(make, tmp_path / "runs")


@pytest.mark.slow
def test_a_regression_is_reported_once_with_its_builds(nightly):
    nightly.add(30)
    assert nightly.alerts(8, 9.5e6) == ["b30"]
    [regression] = nightly.update().regressions
    assert regression.last_good.labels["build"] == "b29"
    assert regression.change.relative == pytest.approx(-0.05, abs=0.01)
    assert nightly.alerts(4, 8.5e6) == ["b38"]
    assert nightly.alerts(4, 10e6) == []
    assert all(each.recovered for each in nightly.update().regressions)


def test_two_bands(nightly):
    for pps in np.random.default_rng(2).choice([9e6, 10e6], 40):
        nightly.add(1, pps)
    assert [alert for pps in (9e6, 9e6, 9e6, 10e6) for alert in nightly.alerts(1, pps)] == []
    assert nightly.tags() == ["two-banded"]


def test_one_low_night(nightly):
    nightly.add(30)
    assert nightly.alerts(1, 7e6) == []
    assert nightly.tags() == ["last run is an outlier"]
    assert nightly.alerts(3) == []
    assert nightly.tags() == ["steady"]


@pytest.mark.parametrize(
    ("of_run", "of_result"),
    [
        ({"test_bed": "lab-b"}, {}),
        ({"branch": "stable"}, {}),
        ({}, {"quick": True}),
        ({}, {"dut": "other"}),
        ({}, {"cores": 2}),
    ],
)
def test_what_is_not_comparable_is_another_series(nightly, make, of_run, of_result):
    nightly.add(30)
    nightly.add(10, 9.7e6, lambda pps: make.result(pps, **of_result), **of_run)
    trend = nightly.update()
    assert (trend.series_count, trend.regressions) == (2, [])


def test_another_goal_is_another_series(nightly, make):
    for pps, ratio in ((10e6, 0.005), (9e6, 0.001)):
        nightly.add(10, pps, lambda pps, r=ratio: make.result(None, pdr=make.throughput(pps, r)))
    trend = nightly.update()
    assert (trend.series_count, trend.regressions) == (2, [])


def test_doubled_latency_is_a_regression_and_halved_is_not(nightly, make):
    for median_us in (20, 10, 20):
        nightly.add(8, median_us, lambda us: make.result(latency=[make.latency(us, count=200)]))
    found = {
        (each.key.metric.name[:11], each.change.index) for each in nightly.update().regressions
    }
    assert found == {("latency p50", 16), ("latency p99", 16)}


def test_a_failed_test_is_a_gap(nightly, make):
    nightly.add(20)
    assert nightly.alerts(4, result=lambda _: make.failure(crashed=True)) == []
    assert nightly.tags() == ["no result in last run"]
    assert len(nightly.update().failing) == 1
    assert nightly.alerts(3, 8e6) == ["b24"]
    assert nightly.update().regressions[0].last_good.labels["build"] == "b19"


def test_a_slow_tester_is_no_regression_of_the_dut(nightly, make):
    nightly.add(20)
    assert nightly.alerts(5, 6e6, lambda pps: make.result(pps, "tester")) == []
    assert nightly.tags() == ["limit: tester"]


def test_falling_below_the_line_rate_is_a_regression(nightly, make):
    nightly.add(20, result=lambda _: make.result(10e6, "line_rate"))
    assert nightly.alerts(4, 9e6) == ["b20"]


def test_rfc2544_figures_are_trended(nightly, make):
    for reset_s, recovery_s in ((0.2, 0), (0.3, 0.01)):
        nightly.add(8, 5e6, lambda pps, a=reset_s, b=recovery_s: make.rfc2544(pps, a, b))
    trend = nightly.update()
    assert trend.series_count == 6
    assert {each.key.metric.name for each in trend.regressions} == {"reset time", "recovery time"}


def test_a_new_kernel_is_named_beside_the_regression(nightly):
    nightly.add(10)
    nightly.add(5, 9e6, kernel="6.6.0")
    assert nightly.update().regressions[0].platform_changes == ["sut kernel: 6.1.0 → 6.6.0"]


def test_the_history_follows_the_folder(nightly):
    nightly.add(10)
    nightly.add(3, 8e6)
    assert len(nightly.update().new_regressions) == 1
    shutil.copytree(nightly.folder / "night-0012", nightly.folder / "backup" / "night-0012")
    assert nightly.update().run_count == 13
    (nightly.folder / "trend" / "history.sqlite").write_text("damaged")
    assert [each.new for each in nightly.update().regressions] == [False]
    shutil.rmtree(nightly.folder / "night-0000")
    assert [each.new for each in nightly.update().regressions] == [False]
    shutil.rmtree(nightly.folder / "night-0011")
    assert nightly.update().regressions == []


def test_runs_that_arrive_late_take_their_place(nightly):
    nightly.night = 10
    nightly.add(5, 8e6)
    assert nightly.update().regressions == []
    nightly.night = 0
    nightly.add(10)
    assert nightly.update().new_regressions[0].first_bad.labels["build"] == "b10"


def test_no_runs(tmp_path):
    for folder in (tmp_path, tmp_path / "absent"):
        with pytest.raises(RunError, match=folder.name):
            update_trend(folder)
    assert list(tmp_path.iterdir()) == []


def test_the_command(cli, cli_json, nightly):
    nightly.add(10)
    nightly.add(4, 8e6)
    (nightly.folder / "night-0003" / "run.json").write_text('{"format": 1, "envi')
    done = cli("trend", "runs", status=1)
    assert "Last build before: b9. First build after: b10." in " ".join(done.stdout.split())
    assert "night-0003" in done.stderr
    found = cli_json("trend", "runs")
    assert (found["runs"], len(found["skipped"])) == (13, 1)
    assert [each["new"] for each in found["regressions"]] == [False]


def test_a_series_that_is_no_longer_measured_is_not_steady(cli, nightly, make):
    nightly.add(10)
    nightly.add(40, result=lambda pps: make.result(pps, cores=2))
    assert nightly.tags() == ["not measured for 40 days", "steady"]
    assert "Not measured for 40 days: 64b-1c" in cli("trend", "runs").stdout


def test_a_weekly_series_is_not_overdue_between_its_turns(nightly, make):
    for _ in range(7):
        nightly.add(1)
        nightly.add(6, result=lambda pps: make.result(pps, cores=2))
    assert nightly.update().stale == []


def test_a_job_that_has_stopped_is_named(nightly, monkeypatch):
    nightly.add(10)
    last = load_run(nightly.folder / "night-0009").started.timestamp()
    for days, expected in ((1, 0), (40, 40)):
        monkeypatch.setattr(time, "time", lambda days=days: last + days * 86_400)
        trend = nightly.update()
        assert trend.idle_days == expected
    assert "Nothing has been measured for 40 days" in trend.dashboard.read_text()


def test_some_failed_starts_are_flagged(nightly, make):
    nightly.add(10)
    starts = [make.result(1e7), make.result(1e7), make.failure(crashed=True)]
    make.store(make.run(starts, night=10), nightly.folder)
    assert nightly.tags() == ["1 of 3 starts failed"]
