// A card for each GPU.

import { h } from "./dom.js";
import {
  bar, celsius, colourOf, duration, energy, marked, missing, percent, plural, power, show, showSum, size, swatch,
} from "./format.js";
import { groupBy, order, sum } from "./sums.js";

const MOST_USERS = 4, WARM_C = 80, HOT_C = 87;
const TONES = { free: "good", held: "warn", denied: "warn", slow: "bad", lost: "bad", stalled: "bad", failed: "bad" };

export const shortName = (gpu) => gpu.name?.replace(/^NVIDIA /, "");

export function conditionOf(gpu) {
  if (gpu.state !== "ok") return gpu.state ?? "unknown";
  return gpu.activity ?? (gpu.process_count > 0 ? "in use" : "unknown");
}

export const toneOf = (condition) => TONES[condition] ?? "plain";

function verdict(frame, gpu) {
  const condition = conditionOf(gpu), idleS = gpu.activity_s;
  if (condition === "held" && !(idleS >= 1)) return "HELD: idle now"; // one reading can fall into a pause
  if (condition === "held") return `HELD: idle ${idleS >= frame.elapsed_s ? "≥ " : ""}${duration(idleS)}`;
  if (condition !== "slow") return condition in TONES ? condition.toUpperCase() : condition;
  const reasons = gpu.throttle_reasons?.join() ?? "";
  return `SLOW: ${reasons.includes("thermal") ? "too hot" : reasons.includes("power_brake") ? "power brake" : "hardware"}`;
}

function gauge(readings, gpu, name, key, format, limit, limitText) {
  return h("div", { class: `gauge ${key}` },
    h("span", { class: "soft" }, name),
    readings.graph(gpu.index, key, limit),
    h("span", { class: "reading" }, h("b", {}, show(gpu, key, format)), limitText && h("small", {}, limitText)));
}

function gauges(readings, gpu) {
  const of = (limit, format) => (limit == null ? null : `of ${format(limit)}`);
  return [
    gauge(readings, gpu, "Use", "util_percent", percent, 100, null),
    gauge(readings, gpu, gpu.memory_unified ? "Host memory" : "Memory", "memory_used_bytes", size,
      gpu.memory_total_bytes, of(gpu.memory_total_bytes, size)),
    gauge(readings, gpu, "Power", "power_w", power, gpu.power_limit_w, of(gpu.power_limit_w, power)),
  ];
}

function facts(gpu) {
  const heat = gpu.temperature_c >= HOT_C ? "bad" : gpu.temperature_c >= WARM_C ? "warn" : null;
  const fact = (name, value, tone) => h("span", { class: tone }, h("span", { class: "soft" }, `${name} `), value);
  const slow = gpu.activity === "slow", most = slow && gpu.max_sm_clock_mhz ? `/${gpu.max_sm_clock_mhz}` : "";
  return h("p", { class: "facts" },
    fact("Temp", show(gpu, "temperature_c", celsius), heat),
    gpu.fan_percent != null && fact("Fan", percent(gpu.fan_percent)),
    gpu.sm_clock_mhz != null && fact("Clock", `${gpu.sm_clock_mhz}${most} MHz`, slow ? "bad" : null),
    fact("Energy", show(gpu, "energy_j", marked(gpu.energy_method === "integrated" ? "~" : "", energy))),
    gpu.ecc_uncorrected_errors > 0 && fact("ECC errors", gpu.ecc_uncorrected_errors, "bad"),
    gpu.xids.length > 0 && fact("Xid", gpu.xids.map((xid) => xid.code).join(", "), "bad"));
}

function instance(row) {
  return h("li", { key: row.index },
    h("span", { class: "name" }, `MIG ${row.gpu}:${row.index} `,
      h("span", { class: "soft" }, show(row, "name", (name) => name.replace(/^.*MIG /, "")))),
    row.memory_percent != null && bar(row.memory_percent / 100, "memory_used_bytes"),
    h("span", { class: "amount" }, show(row, "memory_used_bytes", size)));
}

function users(gpu, processes) {
  const all = [...groupBy(processes, (row) => row.user)]
    .map(([name, rows]) => ({ name, rows, memory: sum(rows, "gpu_memory_bytes") }))
    .sort(order((user) => user.memory.value, true));
  const note = (key, tone, ...words) => h("li", { key, class: tone }, h("span", {}, words));
  return h("ul", { class: "users" },
    all.slice(0, MOST_USERS).map(({ name, rows, memory }) => h("li", { key: `user ${name}` },
      h("span", { class: "name" }, swatch(colourOf(name)), show(rows[0], "user"),
        rows.length > 1 && h("span", { class: "soft" }, ` × ${rows.length}`)),
      h("span", { class: "amount" }, showSum(memory, size)))),
    all.length > MOST_USERS && note("more", "soft", `and ${plural(all.length - MOST_USERS, "more user")}`),
    gpu.process_count == null && note("unknown", "warn", "Processes unknown: ", missing(gpu.missing?.process_count)),
    gpu.process_count === 0 && note("none", "soft", "No process listed"));
}

function card(frame, gpu, processes, view) {
  const name = `GPU ${gpu.index}`, tone = toneOf(conditionOf(gpu));
  const onclick = () => view.narrow(name, (row) => row.gpu === gpu.index);
  const chosen = view.scope?.name === name;
  return h("article", { key: gpu.index, class: `card ${tone}-edge${chosen ? " chosen" : ""}` },
    h("div", { class: "heading" },
      h("h2", {}, h("button", { class: "link", title: "List its processes", "aria-pressed": chosen, onclick }, name)),
      h("b", { class: `verdict ${tone}` }, verdict(frame, gpu))),
    h("p", { class: "model soft" }, shortName(gpu) ?? show(gpu, "name"),
      h("small", {}, `last ${duration(view.readings.spanS)}`)),
    gauges(view.readings, gpu),
    facts(gpu),
    gpu.instances.length > 0 && h("ul", { class: "instances" }, gpu.instances.map(instance)),
    users(gpu, processes));
}

export function gpuCards(frame, view) {
  const processes = groupBy(frame.processes, (row) => row.gpu);
  if (frame.gpus.length) return frame.gpus.map((gpu) => card(frame, gpu, processes.get(gpu.index) ?? [], view));
  const words = frame.server.driver_broken ? "The GPU driver will not start." : "No GPU was found.";
  return [h("p", { class: "card" }, words)];
}
