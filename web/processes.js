// The table of processes.

import { h } from "./dom.js";
import { colourOf, duration, energy, marked, percent, plural, power, show, size, swatch } from "./format.js";
import { order } from "./sums.js";

const FIRST_ROWS = 50, COMMAND_LENGTH = 200;

// A frame with all keys of many processes is twice the size.
export const PROCESS_KEYS = [
  "id", "gpu", "instance", "pid", "local", "type", "name", "command", "user", "job", "container", "container_id",
  "pod_uid", "slurm_job", "start_time", "elapsed_s", "gpu_memory_bytes", "sm_percent", "cpu_percent", "rss_bytes",
  "launcher_command", "power_w", "energy_j", "energy_partial", "cpu_energy_j",
];

const keyOf = (row) => `${row.id} ${row.gpu} ${row.instance}`;
const commandOf = (row) => row.command || row.name;
const cut = (text) => (text.length > COMMAND_LENGTH ? `${text.slice(0, COMMAND_LENGTH)}…` : text);

function pidButton(row, view) {
  const open = view.selected === keyOf(row);
  const onclick = () => view.change({ selected: open ? null : keyOf(row) });
  return h("button", { class: "link", title: "Show its details", "aria-expanded": open, onclick },
    show(row, "pid"), row.local === false && "*");
}

const figure = (key, label, format) => ({ key, label, descending: true, draw: (row) => show(row, key, format) });

const COLUMNS = [
  { key: "gpu", label: "GPU", value: (row) => row.gpu * 1000 + (row.instance ?? 0),
    draw: (row) => (row.instance == null ? `${row.gpu}` : `${row.gpu}:${row.instance}`) },
  { key: "pid", label: "PID", draw: pidButton },
  { key: "user", label: "User", draw: (row) => [swatch(colourOf(row.user)), show(row, "user")] },
  { key: "job", label: "Job", draw: (row) => show(row, "job") },
  figure("gpu_memory_bytes", "Memory", size),
  figure("sm_percent", "Use", percent),
  figure("power_w", "~Power", power),
  { ...figure("energy_j", "~Energy"), draw: (row) => show(row, "energy_j", marked(row.energy_partial ? "≥ " : "", energy)) },
  figure("cpu_percent", "CPU", percent),
  figure("elapsed_s", "Age", duration),
  { key: "command", label: "Command", value: commandOf, draw: (row) => (commandOf(row) ? cut(commandOf(row)) : show(row, "command")) },
];

function heading(column, view) {
  const { sortKey, descending } = view, active = sortKey === column.key;
  const onclick = () => view.change({ sortKey: column.key, descending: active ? !descending : Boolean(column.descending) });
  const direction = active ? (descending ? "descending" : "ascending") : null;
  return h("th", { key: column.key, class: column.key, "aria-sort": direction }, h("button", { class: "link", onclick }, column.label));
}

function details(frame, row, width) {
  const item = (name, key, format) => h("div", { class: key }, h("dt", {}, name), h("dd", {}, show(row, key, format)));
  return h("tr", { key: "details", class: "details" }, h("td", { colspan: width }, h("dl", {},
    item(frame.server.arguments ? "Command" : "Program (the server gives arguments only with --arguments)", "command"),
    row.launcher_command != null && item("Launcher", "launcher_command"),
    item("User", "user"), item("Job", "job"), item("Container", "container"), item("Type", "type"),
    item("Started", "start_time", (time) => new Date(time).toLocaleString()),
    item("Age", "elapsed_s", duration), item("CPU", "cpu_percent", percent),
    item("Host memory", "rss_bytes", size), item("~CPU energy", "cpu_energy_j", energy))));
}

function chosenRows(frame, view) {
  const words = view.filter.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (row) => {
    const text = [row.pid, row.user, row.job, row.container, row.name, row.command].join("\n").toLowerCase();
    return words.every((word) => text.includes(word));
  };
  const column = COLUMNS.find(({ key }) => key === view.sortKey);
  return frame.processes
    .filter((row) => (!view.scope || view.scope.has(row)) && (!words.length || matches(row)))
    .sort(order(column.value ?? ((row) => row[column.key]), view.descending));
}

function table(frame, rows, view) {
  const anyJob = frame.processes.some((row) => row.job != null);
  const columns = COLUMNS.filter(({ key }) => key !== "job" || anyJob);
  const lines = rows.flatMap((row, place) => {
    const selected = keyOf(row) === view.selected;
    if (place >= FIRST_ROWS && !view.allProcesses && !selected) return [];
    const cells = columns.map(({ key, label, draw }) => h("td", { key, class: key, "data-label": label }, draw(row, view)));
    const line = h("tr", { key: keyOf(row), class: selected ? "selected" : null }, cells);
    return selected ? [line, details(frame, row, columns.length)] : [line];
  });
  return h("table", {}, h("thead", {}, h("tr", {}, columns.map((column) => heading(column, view)))), h("tbody", {}, lines));
}

export function processPanel(frame, view) {
  const rows = chosenRows(frame, view), all = frame.processes.length;
  const unknown = frame.gpus.filter((gpu) => gpu.process_count == null).map((gpu) => gpu.index);
  return {
    count: rows.length === all ? plural(all, "row") : `${rows.length} of ${plural(all, "row")}`,
    scope: view.scope && h("button", { title: "List all processes again", onclick: () => view.widen() }, `${view.scope.name} ×`),
    list: [
      unknown.length > 0 && h("p", { class: "warn" }, `The list is missing or incomplete for GPU ${unknown.join(", ")}.`),
      rows.length ? table(frame, rows, view) : h("p", { class: "soft" }, all ? "No process matches." : "No process is listed."),
      rows.length > FIRST_ROWS &&
        h("button", { class: "more", onclick: () => view.change({ allProcesses: !view.allProcesses }) },
          view.allProcesses ? `Show the first ${FIRST_ROWS}` : `Show all ${rows.length}`),
    ],
  };
}
