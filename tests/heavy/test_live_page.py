"""The page of `ergtop serve` in a real browser. Run by `make test-browser`.

Most tests use the real server. Those that need a frame to stand still, or one that no stand-in
gives, get the real server's files, headers and frame from a scripted one.
"""

import contextlib
import copy
import json
import signal

import pytest
from harness import cards
from harness.browser import Browser
from harness.program import wait_for
from harness.scripted_server import ScriptedServer, head, whole
from harness.standin import GIB, Error
from harness.totals import HOSTILE

TOKEN = "a+b/c-0123456789=="
ROWS = "#list tbody tr:not(.details)"


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    with contextlib.closing(Browser(tmp_path_factory.mktemp("browser"))) as started:
        yield started


@pytest.fixture
def browser(chromium):
    yield chromium
    thrown = chromium.seen("Runtime.exceptionThrown")
    chromium.open("about:blank")
    assert thrown == []


def text(browser, selector):
    return "".join(browser.texts(selector))


def until_text(browser, selector, part):
    wait_for(lambda: part in text(browser, selector), f"{part!r} in {selector}")


def click(browser, selector):
    browser(f"document.querySelector({json.dumps(selector)}).click()")


def press(browser, key, typed=""):
    for kind in ("keyDown", "keyUp"):
        browser.send("Input.dispatchKeyEvent", type=kind, key=key, text=typed * (kind == "keyDown"))


def watch(browser, url, **options):
    browser.open(f"{url}/", **options)
    until_text(browser, "#status", "LIVE")


def column(browser, key):
    return browser.texts(f"{ROWS} > .{key}")


class Stage:
    """Gives the page the frames that a test chooses. `frame` is one of the demo's to start from."""

    def __init__(self, browser, real):
        self._browser, self._real, self._event, self._shown = browser, real, b"", 0
        self.frame = real.events().until(lambda frame: len(frame["cost_includes"] or []) == 12)
        self.frame["server"]["interval_s"] = 3600  # so that it never turns stale
        self.server = ScriptedServer(self._answer)

    def _answer(self, request):
        path = request.split()[1]
        if path.startswith("/api/"):
            yield head("text/event-stream")
            sent = b""  # so that, as from the real one, a new stream begins with the newest
            while not self.server.closing.wait(0.05):
                newest = self._event
                event, sent = b":\n\n" if newest is sent else newest, newest
                yield from (event[start : start + 4001] for start in range(0, len(event), 4001))
            return
        reply = self._real.get(path)
        policy = f"Content-Security-Policy: {reply.headers['Content-Security-Policy']}\r\n"
        yield from whole(reply.body, content_type=reply.headers["Content-Type"], more=policy)

    def open(self, **options):
        self._browser.open(f"http://{self.server.address}/", **options)
        self.show()

    def send(self, event):
        self._event = event

    def show(self):
        self._shown += 1
        self.frame["server"]["version"] = f"v{self._shown}."
        self.send(f"data: {json.dumps(self.frame, ensure_ascii=False)}\n\n".encode())
        until_text(self._browser, "#version", f"v{self._shown}.")

    def close(self):
        self.server.server_close()


@pytest.fixture
def stage(browser, serve):
    real = serve("--demo", "--arguments", "--price", "0.5 EUR/kWh", "--carbon", "400")
    with contextlib.closing(Stage(browser, real)) as started:
        yield started


def lack(row, reason, *keys):
    for key in keys:
        row[key], row["missing"][key] = None, reason


def crowd(frame, count):
    first = frame["processes"][0]
    frame["processes"] = [
        copy.deepcopy(first) | {"id": f"p{i}", "pid": 1000 + i, "gpu": i % 8, "power_w": i}
        for i in range(count)
    ]


# ---- Figures ----


def test_the_drivers_figures_reach_the_page(machine, children, serve, browser):
    gpu = machine.add(cards.h100(True, power_mw=312_000, temperature_c=81))
    child = children.sleeping("python", "train.py", "--key=secret")
    gpu.add_process(child, memory_bytes=3 * GIB, sm_percent=77)
    machine.add(cards.h100_mig(True))
    machine.add(cards.h100(temperature_c=Error.NO_PERMISSION))
    lost = machine.add(cards.h100())
    server = serve()
    watch(browser, server.url)
    machine.lose(lost)
    machine.raise_xid(0, 31)
    until_text(browser, "article:nth-child(4) .verdict", "LOST")
    until_text(browser, "#notices", "GPU 0 reported Xid 31")
    until_text(browser, "#list td.sm_percent", "77%")

    frame = server.frame()
    first = frame["gpus"][0]
    assert browser.texts("article:first-child .reading b") == [
        f"{first['util_percent']}%",
        f"{first['memory_used_bytes'] / GIB:.1f} GiB",
        "312 W",
    ]
    assert browser.texts("article:first-child .facts > .warn") == ["Temp 81 °C"]
    assert text(browser, "article:nth-child(2) .util_percent b") == "n/a"
    assert len(browser.texts(".instances li")) == len(frame["gpus"][1]["instances"]) > 0
    assert "Temp denied" in text(browser, "article:nth-child(3) .facts")
    assert browser.texts("article:nth-child(4) .reading b") == ["lost"] * 3
    assert "Processes unknown: lost" in text(browser, "article:nth-child(4)")
    assert text(browser, "#total-power b").startswith("≥ ")
    assert "(3 of 4)" in text(browser, "#total-power") and "no price" in text(
        browser, "#total-cost"
    )
    assert [column(browser, key) for key in ("pid", "gpu_memory_bytes", "command")] == [
        [str(child.pid)],
        ["3.0 GiB"],
        ["python"],
    ]
    assert browser("document.getElementById('simulated').hidden") and browser.troubles() == []


def test_the_page_asks_for_every_key_that_it_shows(serve, browser):
    watch(browser, serve("--demo", "--arguments", "--price", "0.3", "--carbon", "400").url)
    click(browser, "td.pid button")
    # A key that was not asked for would show as a dash.
    wait_for(lambda: browser.texts(".selected .missing, #totals .missing") == [], "all figures")
    assert browser.texts(".details div:has(.missing) dt") == ["Container"]
    assert "torchrun" in text(browser, ".details")
    for place in (2, 3, 4):
        click(browser, f".choices button:nth-child({place})")
        assert any(gpus[0].isdigit() for gpus in browser.texts("#accounts td.gpus"))
    assert browser("document.getElementById('simulated').checkVisibility()")
    assert "SIMULATED" in browser("document.title")


def test_totals_and_accounts_equal_the_frames(stage, browser):
    frame = stage.frame
    frame.update(cost=12.345678, co2e_g=2500, elapsed_s=3725)
    for gpu in frame["gpus"]:
        gpu.update(power_w=300, energy_j=360_000)
    for cpu in frame["cpus"]:
        cpu.update(power_w=150, energy_j=180_000, dram_power_w=10, dram_energy_j=18_000)
    (user,) = (row for row in frame["totals"] if row["key"] == "language")
    user.update(gpu_power_w=1200, gpu_energy_j=7.2e6, gpu_energy_partial=True, cpu_energy_j=3600)
    stage.open()

    figures = [text(browser, f"#total-{name} b") for name in ("power", "energy", "cost", "co2e")]
    assert figures == ["2.72 kW", "910 Wh", "12.35", "2.50 kg"]
    assert text(browser, "#total-energy dt") == "Energy in 1h02m"
    assert browser.texts("#total-cost small span") == [
        "now 1.36 an hour",
        "for 8 GPUs, 2 CPUs, DRAM",
    ]
    cells = browser.texts("#accounts tbody tr:first-child > *")
    del cells[2]  # its memory, which the demo varies
    assert cells == ["language", "0, 1", "1.20 kW", "0.600", "≥ 2.00 kWh", "", "1.00 Wh"]

    lack(frame["gpus"][0], "stalled", "power_w")
    stage.show()
    assert "now ≥ 1.21 an hour" in text(browser, "#total-cost")
    frame["price_per_kwh"] = -0.5  # at which that would be no lower bound
    stage.show()
    assert "an hour" not in text(browser, "#total-cost")

    frame["price_per_kwh"] = 0.5
    for gpu in frame["gpus"]:
        lack(gpu, "stalled", "power_w")
    frame["cpus"] = []
    lack(frame, "unsupported", "cost")
    stage.show()
    assert text(browser, "#total-power b") == "stalled"
    assert text(browser, "#total-cost b") == "n/a" and "an hour" not in text(browser, "#total-cost")


def test_an_apu_is_counted_once(stage, browser):
    frame = stage.frame
    del frame["gpus"][2:], frame["cpus"][1:]
    frame["gpus"][0].update(power_w=40, energy_j=36_000, power_includes=["cpu"])
    frame["gpus"][1].update(power_w=200, energy_j=360_000)
    (cpu,) = frame["cpus"]
    cpu.update(power_w=45, energy_j=72_000)
    lack(cpu, "unsupported", "dram_power_w", "dram_energy_j")
    stage.open()
    assert browser.texts("#total-power b, #total-energy b") == ["245 W", "120 Wh"]
    assert "GPU 0's power includes the CPU" in text(browser, "#notices")

    lack(cpu, "denied", "power_w", "energy_j")
    stage.show()
    assert browser.texts("#total-power b, #total-energy b") == ["≥ 240 W", "≥ 110 Wh"]


def test_a_graph_leaves_a_blank_where_there_was_no_reading(stage, browser):
    frame, gpu = stage.frame, stage.frame["gpus"][0]
    stage.open()
    frame["server"]["interval_s"] = 1
    for elapsed_s, watts in ((100, 0), (101, 700), (102, None), (103, 350), (120, 350)):
        frame["elapsed_s"], gpu["power_w"] = elapsed_s, watts
        stage.show()
    path = browser("document.querySelector('.power_w .line').getAttribute('d')")
    heights = [[point.split()[1] for point in part.split("L")] for part in path.split("M")[-3:]]
    assert heights == [["39.0", "1.0h0"], ["20.0h0"], ["20.0h0"]]


# ---- Text stays text ----


def test_a_hostile_command_line_stays_text_and_nothing_else_is_asked(
    machine, children, serve, browser
):
    gpu = machine.add(cards.h100(True))
    gpu.add_process(children.sleeping("python", *HOSTILE[7:15], name="<img src=x>"))
    server = serve("--arguments")
    watch(browser, server.url)
    click(browser, "td.pid button")
    shown = text(browser, ".details .command dd")
    assert HOSTILE[8] in shown and "202e" in shown.lower() and shown.isprintable()
    assert browser.troubles() == [] and browser.texts("img, #out") == []
    asked = browser.requests()
    assert len(asked) > 5 and all(url.startswith(f"{server.url}/") for url in asked)


@pytest.mark.parametrize("width", [360, 800, 1300])
def test_hostile_names_stay_text_and_fit_even_without_the_policy(stage, browser, width):
    frame = stage.frame
    crowd(frame, len(HOSTILE))
    for row, name in zip(frame["processes"], HOSTILE, strict=True):
        row.update(dict.fromkeys(("user", "job", "command", "container"), name), gpu=0)
    frame["totals"] = [frame["totals"][0] | {"key": name, "id": name} for name in HOSTILE[7:]]
    frame["notices"] = [{"message": name} for name in HOSTILE]
    frame["host"]["name"] = frame["currency"] = frame["gpus"][0]["name"] = HOSTILE[8]
    browser.send("Page.setBypassCSP", enabled=True)
    try:
        stage.open(width=width)
    finally:
        browser.send("Page.setBypassCSP", enabled=False)

    for shown, name in zip(column(browser, "user"), HOSTILE, strict=True):
        assert shown.isprintable() and (shown == name or not name.isprintable())
    assert r"\u202egnp.exe" in browser.texts("#accounts tbody th")
    click(browser, "#accounts tbody tr:last-child button")
    click(browser, "td.pid button")
    assert browser.texts("body :is(img, script, link, #out, [autofocus])") == []
    assert browser.troubles() == []
    assert browser("document.documentElement.scrollWidth") == width


# ---- The table ----


def test_sorting_and_filtering_by_keyboard(stage, browser):
    crowd(stage.frame, 4)
    rows = stage.frame["processes"]
    lack(rows[1], "hidden", "power_w")
    rows[2]["command"] = "Eval --Big"
    stage.open()
    browser("document.querySelector('th.power_w button').focus()")
    press(browser, "Enter", "\r")
    assert column(browser, "power_w") == ["3.0 W", "2.0 W", "0.0 W", "hidden"]
    press(browser, "Enter", "\r")
    assert column(browser, "power_w") == ["0.0 W", "2.0 W", "3.0 W", "hidden"]
    assert browser.texts("[aria-sort=ascending]") == ["~Power"]

    press(browser, "/", "/")
    browser.send("Input.insertText", text="big eval")
    assert column(browser, "pid") == ["1002"] and text(browser, "#count") == "1 of 4 rows"
    press(browser, "Escape")
    click(browser, "article:nth-child(4) h2 button")
    assert column(browser, "pid") == ["1003"]
    click(browser, "#scope button")
    assert len(column(browser, "pid")) == 4


def test_a_crowd_changes_little_and_keeps_the_readers_place(stage, browser):
    crowd(stage.frame, 640)
    rows = stage.frame["processes"]
    stage.open()
    assert len(column(browser, "pid")) == 50 and "0–7" in browser.texts("#accounts td.gpus")
    click(browser, "#list .more")
    click(browser, "th.power_w button")
    assert len(column(browser, "pid")) == 640

    browser("""
        window.row = document.querySelectorAll('#list tbody tr')[200];
        row.querySelector('button').focus();
        row.querySelector('button').click();
        getSelection().selectAllChildren(row.querySelector('.command'));
        window.changes = 0;
        new MutationObserver(all => changes += all.length).observe(document.getElementById('list'),
            {subtree: true, childList: true, characterData: true, attributes: true});
    """)
    place = "[scrollY, `${getSelection()}`, row.contains(document.activeElement), row.className]"
    before = browser(place)
    assert before[0] > 1000 and before[1].startswith("python") and before[2:] == [True, "selected"]
    rows[5]["sm_percent"] = 1
    stage.show()
    assert browser("changes") == 1

    for row in rows:
        row["power_w"] = 640 - row["power_w"]
    stage.show()
    assert column(browser, "pid") == [str(row["pid"]) for row in rows]
    assert browser(place) == before

    rows[439]["id"] = "another process with the same PID"
    stage.show()
    assert browser.texts(".selected, .details") == []


# ---- The connection ----


def test_it_turns_stale_and_comes_back(serve, browser):
    server = serve("--demo")
    watch(browser, server.url)
    server.process.send_signal(signal.SIGSTOP)
    try:
        until_text(browser, "#status", "STALE")
        assert text(browser, "#when").endswith("s old") and "STALE" in browser("document.title")
    finally:
        server.process.send_signal(signal.SIGCONT)
    until_text(browser, "#status", "LIVE")
    assert "restarted" not in text(browser, "#notices")

    server.stop()
    until_text(browser, "#trouble", "Trying again")
    serve("--listen", server.address)  # a machine with no GPU
    until_text(browser, "#notices", "The server restarted")
    assert text(browser, "#gpus") == "No GPU was found." and text(browser, "#trouble") == ""


def test_an_old_frame_is_stale_at_once_and_nonsense_is_named(stage, browser):
    stage.frame["server"].update(interval_s=1, age_s=7200)
    stage.open()
    assert (text(browser, "#status"), text(browser, "#when")) == ("STALE", "2h00m old")
    stage.send(b"data: <html>\n\n")
    until_text(browser, "#trouble", "something other than a frame")


def test_a_lost_connection_is_stale_however_long_the_interval(serve, browser):
    server = serve("--demo", "--interval", "3600")
    watch(browser, server.url)
    server.stop()
    until_text(browser, "#status", "STALE")


def test_frames_that_have_queued_up_are_dropped_for_a_new_stream(stage, browser):
    def streams():
        return sum("/api/" in request.split()[1] for request in stage.server.requests)

    stage.frame["elapsed_s"] = 5000
    stage.open()
    assert streams() == 1
    stage.frame["elapsed_s"] = 4000  # as if it had been 1,000 s on its way
    stage.show()
    assert streams() == 2 and text(browser, "#trouble") == ""


def test_a_broken_driver_is_not_a_machine_without_gpus(stage, browser):
    stage.frame.update(gpus=[], processes=[], totals=[])
    stage.frame["server"]["driver_broken"] = True
    stage.open()
    assert text(browser, "#total-free b") == "unknown" and "not start" in text(browser, "#gpus")
    assert text(browser, "#total-power b").startswith("≥ ")


def test_a_hidden_tab_lets_go_of_the_stream(serve, browser):
    server = serve("--demo")
    watch(browser, server.url)

    def become(hidden):
        browser(f"""
            Object.defineProperty(document, 'hidden', {{value: {hidden}, configurable: true}});
            document.dispatchEvent(new Event('visibilitychange'));
        """)

    become("true")
    wait_for(lambda: browser.seen("Network.loadingFailed"), "the stream's end")
    shown = text(browser, "main")
    began_s = server.frame()["elapsed_s"]
    server.frame(lambda frame: frame["elapsed_s"] > began_s + 1)
    assert text(browser, "main") == shown and text(browser, "#trouble") == ""
    become("false")
    wait_for(lambda: text(browser, "main") != shown, "a new frame")


def test_a_token_leaves_the_address_and_lasts_through_a_reload(serve, browser):
    server = serve("--demo", env={"ERGTOP_TOKEN": TOKEN})
    browser.send("Page.navigate", url=f"{server.url}/#token={TOKEN}")
    until_text(browser, "#status", "LIVE")
    assert browser("location.href") == f"{server.url}/"
    assert "0123456789" not in str(browser.send("Page.getNavigationHistory")["entries"][-1]["url"])
    browser.open("about:blank")
    watch(browser, server.url)
    assert not any("0123456789" in url for url in browser.requests())


def test_it_asks_for_a_token(serve, browser):
    browser.open(serve("--demo", env={"ERGTOP_TOKEN": TOKEN}).url + "/")
    until_text(browser, "#status", "LOCKED")
    assert text(browser, "#refusal") == "" and browser.texts("article") == []
    for token, status in (("wrong", "LOCKED"), ("tökén€", "LOCKED"), (f" {TOKEN} ", "LIVE")):
        browser.send("Input.insertText", text=token)
        press(browser, "Enter", "\r")
        until_text(browser, "#status", status)
        assert browser("document.getElementById('refusal').checkVisibility()") == (status != "LIVE")
        assert "refused" in text(browser, "#refusal")
