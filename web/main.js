// Joins the stream, the reader's choices and the views.

import { accountsPanel } from "./accounts.js";
import { byId, h, put, visible } from "./dom.js";
import { MARKS, clock, duration, show } from "./format.js";
import { gpuCards } from "./gpus.js";
import { Readings } from "./graphs.js";
import { PROCESS_KEYS, processPanel } from "./processes.js";
import { Trouble, follow } from "./stream.js";
import { getToken, setToken, takeTokenFromAddress } from "./token.js";
import { hardware, notices, totalTiles } from "./totals.js";

const TABLES = ["frame", "host", "cpus", "gpus", "instances", "xids", "totals", "notices"];
const STREAM = `api/v1/stream?fields=${[...TABLES, ...PROCESS_KEYS.map((key) => `processes.${key}`)].join()}`;
const LATE_S = 2.5;

let frame = null, arrived = null, restarted = false, trouble = null, stop = null, ticker = null;

const view = {
  readings: new Readings(),
  by: "user", allAccounts: false,
  filter: "", scope: null, sortKey: "gpu", descending: false, selected: null, allProcesses: false,

  change(choices) {
    Object.assign(view, choices);
    draw();
  },
  narrow(name, has) {
    if (view.scope?.name === name) return view.change({ scope: null });
    view.change({ scope: { name, has } });
    byId("processes").scrollIntoView({ block: "nearest" });
  },
  widen() {
    view.change({ scope: null });
    byId("processes").querySelector("th button")?.focus({ preventScroll: true }); // its button is gone
  },
};

// The server's clock may differ from ours. Of our two, one can be set back and the other can
// stand still while the device sleeps.
const ageS = () => frame.server.age_s + Math.max(performance.now() - arrived.steadyMs, Date.now() - arrived.wallMs) / 1000;

function drawStatus() {
  const stale = frame !== null && (trouble !== null || ageS() > frame.server.interval_s + LATE_S);
  const waiting = byId("login").hidden ? "CONNECTING" : "LOCKED";
  const status = stale ? "STALE" : frame ? "LIVE" : waiting;
  document.body.dataset.status = status;
  put("status", status);
  put("when", frame && (stale ? `${duration(ageS())} old` : clock(frame.time)));
  put("trouble", trouble && `${trouble} Trying again.`);
  byId("trouble").hidden = !trouble;
  const marks = [stale && "STALE", frame?.simulated && "SIMULATED"];
  const title = visible([...marks, frame?.host.name, "ergtop"].filter(Boolean).join(" · "));
  if (document.title !== title) document.title = title;
}

function draw() {
  drawStatus();
  document.querySelector("main").hidden = !frame;
  byId("simulated").hidden = !frame?.simulated;
  byId("links").hidden = !frame || getToken() !== null; // a link cannot carry the token
  if (!frame) return;
  put("host", show(frame.host, "name"));
  put("hardware", hardware(frame));
  put("version", `ergtop ${frame.server.version}`);
  put("totals", totalTiles(frame));
  const sentences = notices(frame, restarted);
  byId("notices").hidden = !sentences.length;
  put("notices", h("h2", {}, "Notices"), h("ul", {}, sentences.map((sentence) => h("li", {}, sentence))));
  put("gpus", gpuCards(frame, view));
  put("accounts", accountsPanel(frame, view));
  for (const [id, content] of Object.entries(processPanel(frame, view))) put(id, content);
}

function onFrame(next) {
  if (frame && next.server.start_time !== frame.server.start_time) {
    restarted = true;
    view.readings = new Readings();
  }
  [frame, trouble] = [next, null];
  arrived = { steadyMs: performance.now(), wallMs: Date.now() };
  try {
    view.readings.add(frame);
    draw();
  } catch (error) {
    reportError(error);
    throw new Trouble("This page could not show the server's frame.");
  }
}

function onTrouble(sentence) {
  trouble = sentence;
  drawStatus();
}

function onRefused() {
  put("refusal", getToken() && "The server refused that token.");
  setToken(null);
  [frame, trouble, view.readings] = [null, null, new Readings()];
  byId("login").hidden = false;
  byId("token").focus();
  draw();
}

// A hidden tab does nothing, and leaves its place among the server's streams to others.
function connect() {
  stop?.();
  clearInterval(ticker);
  if (document.hidden) return;
  byId("login").hidden = true;
  stop = follow(STREAM, getToken(), { onFrame, onTrouble, onRefused });
  ticker = setInterval(drawStatus, 500);
  drawStatus();
}

function onKey(event) {
  if (event.key === "/" && !event.target.matches("input") && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    byId("filter").focus();
  } else if (event.key === "Escape") {
    byId("filter").value = "";
    view.change({ filter: "", scope: null, selected: null });
  }
}

byId("login").addEventListener("submit", (event) => {
  event.preventDefault();
  setToken(byId("token").value);
  byId("token").value = "";
  connect();
});
byId("filter").addEventListener("input", (event) => view.change({ filter: event.target.value }));
document.addEventListener("keydown", onKey);
document.addEventListener("visibilitychange", connect);
addEventListener("hashchange", () => takeTokenFromAddress() && connect());
put("marks", MARKS.flatMap(([mark, meaning]) => [h("dt", {}, mark), h("dd", {}, meaning)]));
takeTokenFromAddress();
connect();
