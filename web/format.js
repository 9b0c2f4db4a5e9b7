// Numbers as the terminal's screen rounds them, and the words for those that are missing.

import { h } from "./dom.js";

const REASONS = {
  unsupported: ["n/a", "This hardware, driver or system does not offer it"],
  denied: ["denied", "It needs a permission that the server lacks"],
  hidden: ["hidden", "The server cannot see it, as from inside a container"],
  gone: ["gone", "The process has ended"],
  too_soon: ["…", "It needs a second sample, or more time"],
  stalled: ["stalled", "The driver's call has not returned"],
  lost: ["lost", "The GPU has fallen off the bus"],
  asleep: ["asleep", "The GPU is suspended, and asking would wake it"],
  failed: ["failed", "An error, or an impossible reading"],
  none: ["–", "There is none"],
};

export const MARKS = [
  ["~", "An estimate. A process gets a share of the energy above idle; a GPU with no counter has its power added up."],
  ["≥", "A sum that lacks a part"],
  ["1234*", "The driver's PID names no process on the server, so it may mean another process to kill"],
  ["HELD", "A process holds memory and does no work"],
  ["SLOW", "Heat, a power brake or the hardware holds the clock down"],
  ["STALE", "The connection is lost, or the next frame is over 2.5 s late. Every figure is as old as it says"],
  ["Graphs", "The top is 100%, all the memory, or the power limit. A blank is a time with no reading."],
  ...Object.values(REASONS),
];

const withUnit = (number, decimals, unit) => `${number.toFixed(decimals)} ${unit}`;
const decimalsFor = (number) => (number < 9.995 ? 2 : number < 99.95 ? 1 : 0);

function scale(number, step, units) {
  let unit = 0;
  for (; number >= step - 0.5 && unit + 1 < units.length; unit++) number /= step;
  return [number, units[unit], unit];
}

export const percent = (number) => `${number.toFixed(0)}%`;
export const celsius = (number) => `${number} °C`;
export const plural = (count, noun, many = `${noun}s`) => `${count} ${count === 1 ? noun : many}`;

export function size(bytes) {
  const [number, unit, rank] = scale(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]);
  return withUnit(number, rank >= 3 && number < 99.95 ? 1 : 0, unit);
}

export function power(watts) {
  if (watts < 999.5) return withUnit(watts, watts < 9.95 ? 1 : 0, "W");
  return withUnit(watts / 1000, decimalsFor(watts / 1000), "kW");
}

export function energy(joules) {
  const [number, unit] = scale(joules / 3600, 1000, ["Wh", "kWh", "MWh"]);
  return withUnit(number, decimalsFor(number), unit);
}

function significant(number, leastDecimals) {
  let decimals = 0;
  for (let rest = Math.abs(number); rest > 0 && rest < 99.95 && decimals < 9; decimals++) rest *= 10;
  return number.toFixed(Math.max(decimals, leastDecimals));
}

export const money = (amount) => significant(amount, 2);

export function mass(grams) {
  const [number, unit] = scale(grams, 1000, ["g", "kg"]);
  return `${significant(number, 0)} ${unit}`;
}

export function duration(seconds) {
  const whole = Math.max(0, Math.floor(seconds));
  for (const [unitS, partS, unit, part] of [[86400, 3600, "d", "h"], [3600, 60, "h", "m"], [60, 1, "m", "s"]]) {
    const parts = String(Math.floor((whole % unitS) / partS)).padStart(2, "0");
    if (whole >= unitS) return `${Math.floor(whole / unitS)}${unit}${parts}${part}`;
  }
  return `${whole}s`;
}

export const clock = (time) => new Date(time).toLocaleTimeString([], { hourCycle: "h23" });

export function missing(reason) {
  const [word, meaning] = REASONS[reason ?? "none"] ?? [reason, null];
  return h("span", { class: "missing", title: meaning }, word);
}

// A row's value, or why it has none.
export const show = (row, key, format = String) =>
  row[key] == null ? missing(row.missing?.[key]) : format(row[key]);

export const marked = (mark, format) => (number) => mark + format(number);

// What sum() gave.
export const showSum = (total, format) =>
  total.value == null ? missing(total.reason) : (total.whole ? "" : "≥ ") + format(total.value);

// A name keeps its colour for as long as the page is open.
const colours = new Map();

export function colourOf(name) {
  if (name == null) return "rest";
  if (!colours.has(name) && colours.size < 8) colours.set(name, `c${colours.size}`);
  return colours.get(name) ?? "others";
}

export const swatch = (colour) => h("i", { class: `swatch ${colour}` });

export const bar = (share, colour) =>
  h("span", { class: "bar" }, h("i", { class: colour, percent: Math.min(100, Math.round(100 * share)) }));
