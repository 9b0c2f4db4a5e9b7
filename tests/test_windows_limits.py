"""The rows of docs/limits.md that only Windows has. Wine cannot live under a cap on memory."""

from harness.cpus import cpu_notices, draws
from harness.frames import why
from harness.meters import PcmServer
from harness.wine_python import *  # noqa: F403
from test_limits import limit, limits, too_large

PCM_BYTES = limit("`--pcm`")
_, ENVIRONMENT_BYTES = limits("Environment")


class PaddedServer(PcmServer):
    size = PCM_BYTES

    def page(self):
        """The figures come last, so that they are lost if anything is."""
        return ("\n" + super().page()).rjust(self.size, "#")


def test_an_answer_of_pcm(ergtop):
    with PaddedServer((120, 14)) as server:
        stream = ergtop.follow("--pcm", server.address)
        draws(stream, (120, 14))
        server.size += 1
        stream.until(lambda frame: too_large(PCM_BYTES) in cpu_notices(frame))
        frame = stream.until(lambda frame: frame["cpus"][0]["power_w"] is None)
        assert why(frame["cpus"][0], "power_w") == "failed"
        stream.stop()


def test_an_environment(python):
    code = """
        import ctypes, os, sys
        from ergtop.nvitop import HostProcess

        def lengths(size):
            "Replaces all variables by some that take this many bytes, with the last zero."
            left, variables = size // 2 - 1, []
            while left:
                length = left if left < 30_000 else 20_000
                variables.append(f"V{len(variables):03}=".ljust(length - 1, "x") + "\\0")
                left -= length
            block = ctypes.create_unicode_buffer("".join(variables))
            assert ctypes.windll.kernel32.SetEnvironmentStringsW(block)
            try:
                found = HostProcess(os.getpid()).environ()
            except Exception as error:
                return type(error).__name__
            return 2 * (sum(len(f"{name}={value} ") for name, value in found.items()) + 1)

        HostProcess(os.getpid()).environ()  # the library is found by a variable
        show([lengths(int(size)) for size in sys.argv[1:]])
    """
    found = python(code, ENVIRONMENT_BYTES, ENVIRONMENT_BYTES + 2)
    assert found == [ENVIRONMENT_BYTES, "AccessDenied"]  # psutil has no other word for a failure
