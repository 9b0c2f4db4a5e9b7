"""The real nvitop-exporter on a free port of loopback, for harness.serving.Server to start.

It takes `--interval S`, ignores `--listen`, and needs build/peers on PYTHONPATH.
"""

import sys

import nvitop_exporter


def main():
    # The original opens a socket toward an address outside this machine.
    for module in (nvitop_exporter, nvitop_exporter.utils, nvitop_exporter.exporter):
        module.get_ip_address = lambda: "127.0.0.1"
    from nvitop_exporter import cli

    start = cli.start_wsgi_server

    def start_and_tell(**options):
        server, thread = start(**options)
        print(f"serving on http://127.0.0.1:{server.server_port}/", file=sys.stderr, flush=True)
        return server, thread

    cli.start_wsgi_server = start_and_tell
    interval = sys.argv[sys.argv.index("--interval") + 1]
    sys.argv[1:] = ["--bind-address", "127.0.0.1", "--port", "0", "--interval", interval]
    sys.exit(cli.main())


if __name__ == "__main__":
    main()
