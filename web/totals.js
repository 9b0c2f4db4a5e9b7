// The machine's totals, and what must be said about them.

import { h } from "./dom.js";
import { clock, duration, energy, mass, money, percent, plural, power, show, showSum, size } from "./format.js";
import { conditionOf, shortName, toneOf } from "./gpus.js";
import { costPerHour, groupBy, isInPackages, machineSum } from "./sums.js";

const tile = (id, name, figure, ...notes) =>
  h("div", { key: id, id: `total-${id}`, class: "card" },
    h("dt", {}, name), h("dd", {}, h("b", {}, figure), h("small", { class: "facts" }, notes.flat())));

const note = (...words) => h("span", {}, words);

export function hardware(frame) {
  const models = [...groupBy(frame.gpus, shortName)].map(([name, gpus]) => `${gpus.length} × ${name ?? "unknown GPU"}`);
  const versions = (name, key) => {
    const all = new Set(frame.gpus.map((gpu) => gpu[key]).filter(Boolean));
    return all.size ? [`${name} ${[...all].join(", ")}`] : [];
  };
  return [...models, ...versions("driver", "driver_version"), ...versions("CUDA", "cuda_version")].join(" · ");
}

function freeTile(frame) {
  const conditions = groupBy(frame.gpus, conditionOf);
  const others = [...conditions].filter(([name]) => name !== "free");
  const none = frame.server.driver_broken ? h("span", { class: "missing" }, "unknown") : "No GPU";
  const figure = frame.gpus.length ? `${conditions.get("free")?.length ?? 0} of ${frame.gpus.length}` : none;
  return tile("free", "GPUs free", figure,
    others.map(([name, gpus]) => h("span", { class: toneOf(name) }, `${gpus.length} ${name}`)));
}

function sumTile(id, name, total, format) {
  return tile(id, name, showSum(total, format), total.parts.map(([part, figure]) =>
    note(`${part} `, showSum(figure, format), figure.known > 0 && !figure.whole && ` (${figure.known} of ${figure.count})`)));
}

// "8 GPUs, 2 CPUs, DRAM", from such as gpu0, cpu1 and dram1.
function includedDevices(frame) {
  const kinds = groupBy(frame.cost_includes ?? [], (device) => device.replace(/\d+$/, "").toUpperCase());
  const names = [...kinds].map(([kind, all]) => (kind === "DRAM" ? kind : plural(all.length, kind)));
  return names.length > 0 && note(`for ${names.join(", ")}`);
}

const isGiven = (frame, key) => frame[key] != null || key in (frame.missing ?? {});

function costTile(frame, draw) {
  if (!isGiven(frame, "cost"))
    return tile("cost", "Cost", h("span", { class: "missing" }, "no price"), note("Start the server with --price"));
  const hourly = frame.price_per_kwh == null ? null : costPerHour(frame, draw);
  return tile("cost", frame.currency ? `Cost, ${frame.currency}` : "Cost", show(frame, "cost", money),
    hourly?.value != null && note(`now ${showSum(hourly, money)} an hour`), includedDevices(frame));
}

export function totalTiles(frame) {
  const { host } = frame, draw = machineSum(frame, "power_w");
  const integrated = frame.gpus.some((gpu) => gpu.energy_method === "integrated" && !isInPackages(frame, gpu, "energy_j"));
  const used = machineSum(frame, "energy_j");
  return [
    freeTile(frame),
    sumTile("power", "Power", draw, power),
    sumTile("energy", `${integrated ? "~" : ""}Energy in ${duration(frame.elapsed_s)}`, used, energy),
    costTile(frame, draw),
    isGiven(frame, "co2e_g") &&
      tile("co2e", "CO2e", show(frame, "co2e_g", mass), note("now ", show(frame, "carbon_g_per_kwh", mass), " per kWh")),
    tile("host", "Host CPU", show(host, "cpu_percent", percent),
      note("RAM ", show(host, "memory_used_bytes", size), " of ", show(host, "memory_total_bytes", size)),
      note("up ", show(host, "uptime_s", duration))),
  ];
}

const PARTS = {
  cpu: "the CPU",
  soc: "the SoC's other parts",
  cv: "the vision engines",
  module: "the whole module",
  other_die: "the card's other die",
};

function sharing(frame, gpu) {
  if (!gpu.power_includes?.length || gpu.missing?.power_w === "unsupported") return [];
  const parts = gpu.power_includes.map((word) => PARTS[word] ?? word).join(" and ");
  const once = isInPackages(frame, gpu, "power_w") ? " The totals count it once, under CPU." : "";
  return [`GPU ${gpu.index}'s power includes ${parts}.${once}`];
}

const xidNotice = (xid) =>
  `GPU ${xid.gpu} reported Xid ${xid.code}${xid.meaning ? ` (${xid.meaning})` : ""} ` +
  `${plural(xid.count, "time")}, last at ${new Date(xid.last_time).toLocaleString()}.`;

export function notices(frame, restarted) {
  return [
    ...(restarted ? [`The server restarted at ${clock(frame.server.start_time)}. Energy and cost count from then.`] : []),
    ...frame.gpus.flatMap((gpu) => gpu.xids.map(xidNotice)),
    ...frame.notices.map((notice) => notice.message),
    ...frame.gpus.flatMap((gpu) => sharing(frame, gpu)),
  ];
}
