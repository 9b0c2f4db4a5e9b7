// The GPUs' recent readings, and graphs of them.

import { h } from "./dom.js";

const KEYS = ["util_percent", "memory_used_bytes", "power_w"];
const WIDTH = 240, HEIGHT = 40, LATE_S = 2.5;

export class Readings {
  #samples = [];
  #intervalS = 1;

  get #longestS() {
    return 180 * Math.max(1, this.#intervalS);
  }

  // It starts short, so that a new page has something to show.
  get spanS() {
    const seenS = this.#samples.at(-1).atS - this.#samples[0].atS;
    return Math.min(this.#longestS, Math.max(this.#longestS / 6, seenS));
  }

  add(frame) {
    this.#intervalS = frame.server.interval_s;
    const samples = this.#samples;
    if (samples.length > 1 && samples.at(-1).atS - samples.at(-2).atS < this.spanS / WIDTH) samples.pop();
    const gpus = new Map(frame.gpus.map((gpu) => [gpu.index, KEYS.map((key) => gpu[key])]));
    samples.push({ atS: frame.elapsed_s, gpus });
    while (frame.elapsed_s - samples[0].atS > this.#longestS) samples.shift();
  }

  // Stretches of [x, value] with no missing reading and no missed time.
  #stretches(index, key) {
    const stretches = [], column = KEYS.indexOf(key);
    const spanS = this.spanS, startS = this.#samples.at(-1).atS - spanS;
    let lastS = -Infinity;
    for (const { atS, gpus } of this.#samples) {
      const value = gpus.get(index)?.[column];
      if (value != null && atS - lastS > this.#intervalS + LATE_S) stretches.push([]);
      if (value != null) stretches.at(-1).push([(((atS - startS) / spanS) * WIDTH).toFixed(1), value]);
      lastS = value == null ? -Infinity : atS;
    }
    return stretches;
  }

  graph(index, key, limit) {
    const stretches = this.#stretches(index, key);
    const top = Math.max(limit ?? 0, 1, ...stretches.flat().map(([, value]) => value));
    let line = "", area = "";
    for (const points of stretches) {
      const path = points.map(([x, value]) => `${x} ${((HEIGHT - 1) - (value / top) * (HEIGHT - 2)).toFixed(1)}`);
      line += `M${path.join("L")}h0`;
      area += `M${points[0][0]} ${HEIGHT}L${path.join("L")}V${HEIGHT}z`;
    }
    return h("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", "aria-hidden": true },
      h("path", { class: "area", d: area }), h("path", { class: "line", d: line }));
  }
}
