"""The C tests, and the command-line tests that are not about Linux, on the Windows build."""

import importlib
import subprocess

import pytest
from harness.program import ROOT
from harness.wine import *  # noqa: F403
from harness.wine import BUILD, environment

# Each module's tests and fixtures are taken over, except for the tests named here.
LINUX_ONLY = {
    "test_drivers": {
        "test_without_the_library_the_host_is_still_shown",
        "test_a_library_that_does_not_load_is_a_failure",
        "test_a_driver_that_will_not_start_names_cause_and_cure",
    },
    "test_filters": {
        "test_the_same_processes_as_in_nvitop",
        "test_the_same_visible_gpus_as_in_nvitop",
        "test_user_without_a_name_is_the_caller",
    },
    "test_flags": set(),
    "test_gpu_states": set(),
    "test_output": {
        "test_a_broken_driver_fails_with_its_cause",
        "test_a_signal_lets_the_frame_finish",
    },
    "test_processes": {
        "test_a_process_is_described",
        "test_a_new_title_is_noticed",
        "test_a_slow_user_lookup_gives_nobody_a_number_for_a_name",
        "test_descriptors_are_given_back_and_kept_under_the_limit",
        "test_the_example_program_runs_on_the_shared_library",
        "test_the_library_is_a_quiet_guest",
    },
}

for module, left_out in LINUX_ONLY.items():
    members = vars(importlib.import_module(module))
    assert left_out <= members.keys()
    for name, member in members.items():
        is_fixture = isinstance(member, type(wine))  # noqa: F405
        if is_fixture or (name.startswith("test_") and name not in left_out):
            assert name not in globals(), f"two modules define {name}"
            globals()[name] = member

C_TESTS = {path.stem for path in (ROOT / "tests/unit").glob("test_*.c")} - {"test_input"}


@pytest.mark.parametrize("name", sorted(C_TESTS))
def test_in_c(wine, name):
    result = subprocess.run(
        ["wine", BUILD / f"tests/unit/{name}.exe"],
        env=environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=120,
    )
    output = result.stdout.decode(errors="replace")
    assert result.returncode == 0 and "[  PASSED  ]" in output, output
