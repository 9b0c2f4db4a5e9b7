"""`ergtop tune` under Wine: it chooses from a profile, and says why it sets no limit."""

from harness import cards
from harness.wine import *  # noqa: F403
from test_tune import profile, test_a_profile_of_zeuss, test_wrong_usage  # noqa: F401


def test_it_says_why_it_sets_no_limit(ergtop, machine):
    gpu = machine.add(cards.h100())
    done = ergtop.run("tune", "--", "cmd", "/c", "echo ran", status=125)
    assert "on Windows ergtop has no guard" in done.stderr and done.stdout == ""
    assert machine.limits_set(gpu) == []
