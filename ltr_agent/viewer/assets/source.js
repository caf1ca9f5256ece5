// Where runs and frames come from: the server for a live page, the page itself for an export.

const DATA = JSON.parse(document.getElementById("data").textContent);
const LIVE = DATA.live;
const EMBEDDED = new Map(DATA.frames ?? []);

function address(path, parameters = {}) {
  const token = new URLSearchParams(location.search).get("token");
  return `/api/${path}?${new URLSearchParams({ ...parameters, token })}`;
}

const runPath = (id, rest = "") => `runs/${encodeURIComponent(id)}${rest && `/${rest}`}`;

/** Rejects with an error whose message is fit to show. */
async function request(method, path, { parameters, body } = {}) {
  const sent = { method, body: body && JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const response = await fetch(address(path, parameters), sent).catch(() => {
    throw new Error("The debugger's server does not answer. Start ltr debug again and open the address that it prints.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

const get = (path, parameters) => request("GET", path, { parameters });
const post = (path, body = {}) => request("POST", path, { body });

/** An export holds only some frames, and gives undefined for the others. */
function frameAddress(run, time, side) {
  return LIVE ? address(runPath(run.id, "frame"), { time, side }) : EMBEDDED.get(time);
}

async function boxesAt(run, node, time) {
  if (!LIVE) return DATA.boxes[node.id].filter((box) => box.time === time);
  return (await get(runPath(run.id, "boxes"), { node: node.id, time })).boxes;
}

/** The time nearest to `time` for which there is a frame. */
function nearestFrame(time) {
  if (LIVE) return Math.round(time * 1000) / 1000;
  return [...EMBEDDED.keys()].reduce((best, other) => (Math.abs(other - time) < Math.abs(best - time) ? other : best));
}
