"""--connect through WinHTTP, on the same answers as libcurl gets."""

from harness.wine import *  # noqa: F403
from test_connect_replies import *  # noqa: F403
