// Sums that know what they lack.

// `value` is null, with a `reason`, if no row has the figure.
export function sum(rows, key) {
  const known = rows.filter((row) => row[key] != null);
  return {
    value: known.length ? known.reduce((total, row) => total + row[key], 0) : null,
    reason: rows.length ? rows.find((row) => row[key] == null)?.missing?.[key] : "none",
    known: known.length,
    count: rows.length,
    whole: known.length === rows.length,
  };
}

// An APU's sensor measures its whole chip, as the CPU package's counter does (src/core/overlap.h).
// A package has its power a second before its energy.
export const isInPackages = (frame, gpu, key) =>
  Boolean(gpu.power_includes?.includes("cpu")) && frame.cpus.some((cpu) => (cpu.energy_j ?? cpu[key]) != null);

// The machine's `power_w` or `energy_j`, and its parts by name.
export function machineSum(frame, key) {
  const dramKey = `dram_${key}`;
  const measurable = (name) => frame.cpus.filter((cpu) => cpu.missing?.[name] !== "unsupported");
  const parts = [
    ["GPU", sum(frame.gpus.filter((gpu) => !isInPackages(frame, gpu, key)), key)],
    ["CPU", sum(measurable(key), key)],
    ["DRAM", sum(measurable(dramKey), dramKey)],
  ].filter(([, part]) => part.count);
  const total = sum(parts.map(([, part]) => ({ value: part.value, missing: { value: part.reason } })), "value");
  return { ...total, whole: !frame.server.driver_broken && parts.every(([, part]) => part.whole), parts };
}

// Of a sum of watts. At a negative price, a part of the power would not give a lower bound.
export function costPerHour(frame, draw) {
  if (draw.value == null) return draw;
  if (!draw.whole && frame.price_per_kwh < 0) return { ...draw, value: null };
  return { ...draw, value: (draw.value / 1000) * frame.price_per_kwh };
}

export function groupBy(rows, keyOf) {
  const groups = new Map();
  for (const row of rows) {
    const key = keyOf(row);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(row);
  }
  return groups;
}

// An order in which missing values come last, whichever the direction.
export function order(valueOf, descending) {
  return (one, other) => {
    const [a, b] = [valueOf(one), valueOf(other)];
    if (a == null || b == null) return (a == null) - (b == null);
    return (a < b ? -1 : a > b ? 1 : 0) * (descending ? -1 : 1);
  };
}
