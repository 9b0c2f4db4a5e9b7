"""Recordings of nvidia-smi on the real cards of cards.py."""

import re

from harness import cards

FILES = {
    cards.h100: "linux-x86_64__nvidia-h100-80gb-hbm3__590.48.01.txt",
    cards.h100_mig: "linux-x86_64__nvidia-h100-mig__590.48.01.txt",
    cards.rtx_4080_super: "linux-x86_64__nvidia-geforce-rtx-4080-super__595.71.05.txt",
    cards.rtx_2080_super_wddm: "windows-x86_64__nvidia-geforce-rtx-2080-super__610.62.txt",
}


def outline(text, prefix=""):
    """The lines of `nvidia-smi -q` as (path, value), such as ("PCI/Bus", "0x01")."""
    path = []
    for indent, name, value in re.findall(r"^( +)(\S.*?)(?: +: (.*?))? *$", text, re.MULTILINE):
        path[len(indent) // 4 - 1 :] = [name]
        if value and "/".join(path).startswith(prefix):
            yield "/".join(path), value


class Capture:
    def __init__(self, folder, card, loaded=False):
        self._text = (folder / FILES[card]).read_text()
        self._state = "load" if loaded else "idle"
        self.report = self.section(f"{self._state} :: query (-q)")
        self.headings, self.row = (
            line.split(", ") for line in self.section(f"{self._state} :: query-gpu").splitlines()
        )
        self.fields = {
            heading.split(" [")[0]: value
            for heading, value in zip(self.headings, self.row, strict=True)
        }

    def section(self, title):
        pattern = rf"^# {re.escape(title)}.*?^#{{80}}\n(.*?)(?=^#{{80}}|\Z)"
        return re.search(pattern, self._text, re.MULTILINE | re.DOTALL)[1].strip("\n")

    def install(self, machine, gpu):
        """Adds the card with the capture's identifiers, driver and processes."""
        major, minor = re.search(r"CUDA Version +: (\d+)\.(\d+)", self.report).groups()
        machine.driver_version = self.fields["driver_version"]
        machine.cuda_version = int(major) * 1000 + int(minor) * 10
        gpu.set(uuid=self.fields["uuid"], bus_id=self.fields["pci.bus_id"])
        gpu.serial = gpu.serial and self.fields["serial"]
        values = [value for _, value in outline(self.report, "Processes/")]
        for start in range(0, len(values), 6):
            gpu_instance, _, pid, kind, name, memory = values[start : start + 6]
            owner = {str(mig.gpu_instance): mig for mig in gpu.instances}.get(gpu_instance, gpu)
            process = owner.add_process(int(pid), type=kind, driver_name=name)
            if memory.endswith(" MiB"):
                process.memory_bytes = int(memory.split()[0]) << 20
        return machine.add(gpu)
