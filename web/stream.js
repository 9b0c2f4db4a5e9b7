// Follows the server's events. EventSource cannot send a token, so this reads them with fetch().

const SCHEMA = 1;
const SILENCE_MS = 15000; // the server sends a comment after each 5 s
const MOST_LAG_S = 2;
const RETRY_MS = [500, 1000, 2000, 4000];

// Its message is for the reader.
export class Trouble extends Error {}

function parse(data) {
  let frame = null;
  try {
    frame = JSON.parse(data);
  } catch {
    // Reported below.
  }
  if (!frame?.server) throw new Trouble("The server sent something other than a frame.");
  if (frame.schema !== SCHEMA) throw new Trouble("The server has a newer format: reload this page.");
  return frame;
}

// Behind a slow link, frames queue up. Each says that it is new, but they come ever later by the
// server's own count of time.
function queueWatcher() {
  let leastDelayS = Infinity;
  return (frame) => {
    const delayS = performance.now() / 1000 - frame.server.age_s - frame.elapsed_s;
    leastDelayS = Math.min(leastDelayS, delayS);
    return delayS - leastDelayS > MOST_LAG_S;
  };
}

// Of frames that arrive together, only the newest is parsed. It returns when they have queued up.
async function read(body, heard, onFrame) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  const hasQueued = queueWatcher();
  let pending = "";
  for (let chunk; !(chunk = await reader.read()).done; ) {
    heard();
    const end = chunk.value.lastIndexOf("\n") + 1;
    const lines = end ? (pending + chunk.value.slice(0, end)).split("\n") : [];
    pending = (end ? "" : pending) + chunk.value.slice(end);
    const newest = lines.findLast((line) => line.startsWith("data: "));
    if (!newest) continue;
    const frame = parse(newest.slice("data: ".length));
    if (hasQueued(frame)) return;
    onFrame(frame);
  }
  throw new Trouble("The server closed the connection.");
}

async function refusalIn(reply) {
  const sentence = (await reply.json().catch(() => null))?.error;
  return new Trouble(`The server answered ${reply.status}${sentence ? `: ${sentence}` : ""}`.replace(/\.?$/, "."));
}

// Tries again and again, until the token is refused or the function that it returns is called.
export function follow(url, token, { onFrame, onTrouble, onRefused }) {
  let attempt, timer, failures = 0, stopped = false;

  async function connect() {
    const { signal } = (attempt = new AbortController());
    const heard = () => {
      clearTimeout(timer);
      timer = setTimeout(() => attempt.abort(), SILENCE_MS);
    };
    try {
      if (/[^ -~]/.test(token ?? "")) return onRefused(); // no header can hold it
      heard();
      const headers = token ? { Authorization: `Bearer ${token}` } : {};
      const reply = await fetch(url, { headers, signal, cache: "no-store" });
      if (reply.status === 401) return onRefused();
      if (!reply.ok) throw await refusalIn(reply);
      await read(reply.body, heard, (frame) => {
        if (!stopped) onFrame(frame);
        failures = 0;
      });
    } catch (error) {
      if (stopped) return;
      const cause = signal.aborted ? "The server has fallen silent." : "The server cannot be reached.";
      onTrouble(error instanceof Trouble ? error.message : cause);
    } finally {
      clearTimeout(timer);
      attempt.abort();
    }
    setTimeout(() => stopped || connect(), RETRY_MS[Math.min(failures++, RETRY_MS.length - 1)]);
  }

  connect();
  return () => {
    stopped = true;
    attempt.abort();
  };
}
