"""/metrics follows what happens to the machine between two scrapes."""

from harness import cards


def test_a_process_that_ends_leaves_the_next_scrapes(machine, children, serve):
    gpu = machine.add(cards.h100(True))
    staying, ending = children.sleeping(), children.sleeping()
    gpu.add_process(staying)
    listed = gpu.add_process(ending)
    server = serve("--metrics", "both")

    def families_of(metrics, child):
        return {one.name for one in metrics.series if one.labels.get("pid") == str(child.pid)}

    both = {"ergtop_process_info", "process_info_info"}
    server.metrics(lambda metrics: both <= families_of(metrics, ending))
    listed.remove()
    children.end(ending)
    server.frame(lambda frame: len(frame["processes"]) == 1)
    metrics = server.metrics()
    assert families_of(metrics, ending) == set()
    assert both <= families_of(metrics, staying)


def test_a_repeated_xid_and_the_recovery_after_it_show(machine, serve):
    gpu = machine.add(cards.h100())
    server = serve()

    def story(metrics):
        counts = {one.labels["code"]: one.value for one in metrics.all("ergtop_xid_errors_total")}
        return counts, [one.labels["state"] for one in metrics.all("ergtop_gpu_state")]

    server.metrics(lambda metrics: story(metrics) == ({}, ["ok"]))
    for count in (1, 2):
        machine.raise_xid(gpu, 31)
        server.metrics(lambda metrics: story(metrics) == ({"31": count}, ["ok"]))  # noqa: B023
    machine.raise_xid(gpu, 79)
    machine.lose(gpu)
    server.metrics(lambda metrics: story(metrics) == ({"31": 2, "79": 1}, ["lost"]))
    machine.heal()
    metrics = server.metrics(lambda metrics: story(metrics) == ({"31": 2, "79": 1}, ["ok"]))
    assert metrics.types["ergtop_xid_errors_total"] == "counter"
