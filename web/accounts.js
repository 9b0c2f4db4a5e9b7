// Energy by user, job, container and pod.

import { h } from "./dom.js";
import { bar, colourOf, energy, marked, missing, money, power, show, showSum, size, swatch } from "./format.js";
import { costPerHour, groupBy, order, sum } from "./sums.js";

const FIRST_ROWS = 10;

// Each kind's name, and which processes are an account's. Names repeat, and ids do not.
const KINDS = {
  user: ["User", (process, account) => process.user === account.key],
  job: ["Slurm job", (process, account) => process.slurm_job === account.key],
  container: ["Container", (process, account) => process.container_id === account.id],
  pod: ["Pod", (process, account) => process.pod_uid === account.id],
};

const cell = (name, label, ...content) => h("td", { class: name, "data-label": label }, content);

// "0–3, 6, 7", from numbers in order.
function ranges(numbers) {
  const runs = [];
  for (const number of numbers) {
    if (runs.at(-1)?.at(-1) === number - 1) runs.at(-1).push(number);
    else runs.push([number]);
  }
  return runs.map((run) => (run.length > 2 ? `${run[0]}–${run.at(-1)}` : run.join(", "))).join(", ");
}

function nameOf(account, onclick) {
  if (account.key != null) return h("button", { class: "link", title: "List its processes", onclick }, account.key);
  return account.missing?.key === "gone" ? h("span", { class: "soft" }, "Those who left long ago") : show(account, "key");
}

function accountRow(frame, account, mostJ, view) {
  const [kind, owns] = KINDS[account.by];
  const isIts = (process) => owns(process, account);
  const findable = account.key != null || (account.by === "user" && account.missing?.key !== "gone");
  const processes = findable ? frame.processes.filter(isIts) : [];
  // The account has no power if one of its processes has none, but the others' is a lower bound.
  const bounded = account.gpu_power_w == null && processes.some((process) => process.power_w != null);
  const draw = bounded ? { ...sum(processes, "power_w"), whole: false } : sum([account], "gpu_power_w");
  const gpus = [...new Set(processes.map((process) => process.gpu))];
  const colour = account.by === "user" ? colourOf(account.key) : colourOf(processes[0]?.user);
  return h("tr", { key: `${account.by} ${account.id ?? account.missing?.key}` },
    h("th", { scope: "row" }, swatch(colour), nameOf(account, () => view.narrow(`${kind} ${account.key}`, isIts))),
    cell("gpus", "GPUs", gpus.length ? ranges(gpus) : missing()),
    cell("memory", "GPU memory", showSum(sum(processes, "gpu_memory_bytes"), size)),
    cell("power", "~GPU power", showSum(draw, power)),
    frame.price_per_kwh != null &&
      cell("cost", `~GPU ${frame.currency ?? "cost"}/hour`, showSum(costPerHour(frame, draw), money)),
    cell("energy", "~GPU energy", show(account, "gpu_energy_j", marked(account.gpu_energy_partial ? "≥ " : "", energy))),
    h("td", { class: "share" }, account.gpu_energy_j != null && bar(account.gpu_energy_j / mostJ, colour)),
    cell("cpu", "~CPU energy", show(account, "cpu_energy_j", energy)));
}

function table(frame, accounts, view) {
  const mostJ = accounts[0].gpu_energy_j || 1;
  const rows = accounts.slice(0, view.allAccounts ? Infinity : FIRST_ROWS).map((each) => accountRow(frame, each, mostJ, view));
  const headings = rows[0].children.slice(1).filter(Boolean).map(({ attributes }) =>
    h(attributes["data-label"] ? "th" : "td", { class: attributes.class }, attributes["data-label"]));
  return h("table", {}, h("thead", {}, h("tr", {}, h("th", {}, KINDS[accounts[0].by][0]), headings)), h("tbody", {}, rows));
}

function remainder(frame) {
  const part = (key) => showSum(sum(frame.gpus, key), marked("~", energy));
  return h("p", { class: "soft foot" }, "Shares are estimates, and include processes that have ended. Given to nobody: ",
    part("idle_energy_j"), " of the GPUs' idle draw, and ", part("unattributed_energy_j"), " that could not be shared.",
    frame.gpus.some((gpu) => gpu.idle_power_w == null && gpu.process_energy_j > 0) &&
      " Until a GPU has been seen at rest, its users' shares include its idle draw.");
}

export function accountsPanel(frame, view) {
  const kinds = groupBy(frame.totals.filter((account) => account.by in KINDS), (account) => account.by);
  const by = kinds.has(view.by) ? view.by : "user";
  const accounts = (kinds.get(by) ?? []).sort(order((account) => account.gpu_energy_j, true));
  const choice = (kind) =>
    h("button", { key: kind, "aria-pressed": kind === by, onclick: () => view.change({ by: kind }) }, KINDS[kind][0]);
  return [
    h("div", { class: "heading" }, h("h2", {}, "Who uses the GPUs"),
      kinds.size > 1 && h("div", { class: "choices", role: "group", "aria-label": "Group by" }, [...kinds.keys()].map(choice))),
    accounts.length ? table(frame, accounts, view) : h("p", { class: "soft" }, "No process has been seen on a GPU."),
    accounts.length > FIRST_ROWS &&
      h("button", { class: "more", onclick: () => view.change({ allAccounts: !view.allAccounts }) },
        view.allAccounts ? `Show the first ${FIRST_ROWS}` : `Show all ${accounts.length}`),
    frame.gpus.length > 0 && remainder(frame),
  ];
}
