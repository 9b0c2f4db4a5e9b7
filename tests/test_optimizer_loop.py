"""The power-limit search in a loop, with scripted figures. Threads play the ranks."""

import json

import pytest

SETUP = """
import math, threading, warnings
from ergtop._optimizer import Search

said = []
warnings.simplefilter("always")
warnings.showwarning = lambda message, *_: said.append(str(message))

# Joules and seconds of a step. Time counts for more with more GPUs, so two reckoned as one get 150.
CURVE = {300: (300, 1), 250: (250, 1), 200: (215, 1.05), 150: (170, 1.18), 100: (250, 2.5)}

class Rank:
    def __init__(self, group=None, slower=1, energy=lambda joules: joules, refuses=None, **options):
        self.group, self.slower, self.energy, self.refuses = group, slower, energy, refuses
        self.events, self.steps = [], 0
        handlers = dict(set=self.set, begin=self.begin, end=self.end, cancel=self.cancel)
        handlers |= group.handlers(self) if group else {}
        usual = dict(min_limit=100, max_limit=300, step=50, warmup_steps=2, profile_steps=4,
                     min_seconds=0, own_meter=True, own_limits=True)
        self.search = Search(usual | options, handlers)

    def set(self, values):
        if values[0] == self.refuses:
            raise OSError("refused")
        self.limit = values[0]

    def begin(self, values):
        self.began = self.steps
        self.events.append(f"{self.steps}: begin {self.limit:g}")

    def cancel(self, values):
        self.events.append(f"{self.steps}: cancel")

    def end(self, values):
        joules, seconds = (figure * (self.steps - self.began) for figure in CURVE[self.limit])
        return [values[0], self.energy(joules), seconds * self.slower]

    def run(self, steps=200):
        for _ in range(steps):
            try:
                self.search.step()
            except OSError as error:
                said.append(str(error))
            self.steps += 1
        return self.search.state, self.limit

class Group:
    def __init__(self, *ranks):
        self.barrier, self.given = threading.Barrier(len(ranks), timeout=20), {}
        self.ranks = [Rank(self, **options) for options in ranks]

    def handlers(self, rank):
        def combine(how, values):
            self.given[rank] = how, values
            self.barrier.wait()
            hows, lists = zip(*self.given.values())
            self.barrier.wait()
            assert {*hows} == {how} and {*map(len, lists)} == {len(values)}
            return list(map(how, zip(*lists)))
        return dict(sum=lambda own: combine(sum, own), max=lambda own: combine(max, own))

    def run(self):
        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor(len(self.ranks)) as pool:
            return list(pool.map(Rank.run, self.ranks))
"""


@pytest.fixture
def loop(python):
    return python.session(SETUP)


def test_each_limit_is_warmed_up_and_measured_and_a_pause_begins_it_anew(loop):
    loop.run("rank = Rank(exhaustive=True); rank.run(11); rank.search.pause()")
    assert loop("rank.limit") == 300
    assert loop("rank.run()") == ["done", 150]
    assert loop("rank.events") == [
        *("3: begin 300", "9: begin 250", "11: cancel", "13: begin 250"),
        *("19: begin 200", "25: begin 150", "31: begin 100"),
    ]
    assert loop("[rank.search.measurements[1], said]") == [[250, 1000, 4], []]


def test_epochs_that_are_too_short_get_one_warning(loop):
    loop.run("rank = Rank()\nfor _ in range(9): rank.run(4); rank.search.pause()")
    assert ["each trial is interrupted" in words for words in loop("said")] == [True]


def test_a_window_with_no_energy_is_taken_again_for_longer(loop):
    loop.run("rank = Rank(energy=lambda joules: joules * (joules != 1000))")
    assert loop("[rank.run(), rank.search.measurements[1], said]") == [
        ["done", 150],
        [250, 1000, 4],
        [],
    ]
    assert loop("rank.events[1:4]") == ["9: begin 250", "13: begin 250", "23: begin 200"]


def test_ranks_sum_energy_take_the_longest_time_and_count_every_gpu(loop):
    loop.run("group = Group(dict(), dict(slower=1.5, min_limit=150), dict(max_limit=350))")
    assert loop("group.run()") == [["done", 200]] * 3
    assert loop("[rank.search.measurements[0] for rank in group.ranks]") == [[300, 3600, 6]] * 3
    assert loop("len(group.ranks[0].search.measurements)") == 4
    alone = "dict(slower=1.5, gpu_count=1)"
    assert loop(f"[Group({alone}, {alone}).run(), said]") == [[["done", 150]] * 2, []]


@pytest.mark.parametrize(
    ("trouble", "words"),
    [
        ("refuses=200", {"refused", "another rank could not go on"}),
        (
            "energy=lambda _: math.nan",
            {"a GPU's energy could not be measured, even over a longer time"},
        ),
    ],
)
def test_one_ranks_trouble_ends_the_search_on_all(loop, trouble, words):
    assert [state for state, _ in loop(f"Group({{}}, dict({trouble})).run()")] == ["failed"] * 2
    assert {each.split("given up: ")[-1] for each in loop("said")} == words


def test_a_profile_is_written_and_used_only_if_every_rank_has_one(loop, tmp_path):
    first, second = (f"dict(profile='{tmp_path}/{name}.json')" for name in "ab")
    assert loop(f"Rank(**{first}).run()") == ["done", 150]
    written = json.loads((tmp_path / "a.json").read_text())
    assert written["measurements"][0] == {"power_limit": 300, "energy": 1200, "time": 4}
    assert loop(f"Rank(**{first}, goal='time').limit") == 300
    for measures in (True, False):
        assert loop(f"(group := Group({first}, {second})).run()") == [["done", 150]] * 2
        assert loop("[bool(rank.events) for rank in group.ranks]") == [measures] * 2
    assert {path.name for path in tmp_path.iterdir()} == {"a.json", "b.json"}


def test_the_report_of_a_search_that_stopped_early_is_no_profile(python, tmp_path):
    only = {"power_limit_w": 300, "energy_j": 1200, "elapsed_s": 4}
    (tmp_path / "p.json").write_text(json.dumps({"complete": False, "measurements": [only]}))
    done = python.run(SETUP + f"Rank(profile='{tmp_path}/p.json')", status=1)
    assert "is of a search that was cut short" in done.stderr


def test_a_profile_that_cannot_be_written_costs_only_a_warning(loop, tmp_path):
    assert loop(f"Rank(profile='{tmp_path}/no/p.json').run()") == ["done", 150]
    assert loop("said") == [
        f"cannot write the profile {tmp_path}/no/p.json: No such file or directory"
    ]


def test_a_window_lasts_the_least_time_and_counts_for_the_same_steps(loop):
    loop.run("import time; rank = Rank(min_seconds=0.2, min_limit=300); began = time.monotonic()")
    loop.run("while rank.run(1)[0] != 'done': time.sleep(0.001)")
    assert loop("time.monotonic() - began") >= 0.2
    assert loop("rank.search.measurements[0]") == pytest.approx([300, 1200, 4])
