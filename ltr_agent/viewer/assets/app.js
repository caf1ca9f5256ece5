// Puts the page together, and keeps it in step with the address and the server.

const BUSY_MILLISECONDS = 400;
const IDLE_MILLISECONDS = 3000;
const IDLE = { busy: false, pausing: false, progress: [], error: null };

const route = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const linkTo = (place) => `#${new URLSearchParams(Object.entries(place).filter(([, value]) => value))}`;
const complain = (error) => toast(error.message, "bad");

/** One run: header, tree, player, timeline and inspector. A part is drawn again only when its data changes. */
class RunView {
  constructor(run, work, footage, selected) {
    Object.assign(this, { footage, selected, drawn: new Map() });
    this.timeline = new Timeline(run.window, (time) => this.seek(time), (id, time) => this.select(id, time));
    this.player = new Player(run, footage, (time) => this.timeline.moveTo(time));
    this.header = el("header");
    this.progress = el("div", { role: "status" });
    this.tree = el("ul.tree", { role: "tree", "aria-label": "Reasoning tree" });
    this.inspector = el("section.panel.inspector", { "aria-label": "Selected node" });
    this.element = el(
      "div.run", this.header,
      el("section.panel.reasoning", this.tree, this.progress),
      el("section.panel.footage", { "aria-label": "Video" }, this.player.element, this.timeline.element),
      this.inspector,
    );
    this.update(run, work);
    this.seek(this.momentOf(this.node));
  }

  get node() {
    return this.run.nodes.find(({ id }) => id === this.selected) ?? this.run.nodes[0];
  }

  momentOf(node) {
    const [best] = node.evidence.toSorted((a, b) => b.score - a.score);
    const seen = node.frames.find((time) => !best || (time >= best.start && time <= best.end));
    return seen ?? (best ?? node.quotes[0] ?? node.window ?? this.run.window).start;
  }

  seek(time) {
    this.player.seek(time);
  }

  select(id, time) {
    this.selected = id;
    this.update(this.run, this.work);
    this.reveal();
    this.seek(time ?? this.momentOf(this.node));
    if (LIVE) history.replaceState(null, "", linkTo({ run: this.run.id, node: id }));
  }

  /** Scroll the tree, and only the tree, to the selected node. */
  reveal() {
    const panel = this.tree.parentElement;
    const [row, box] = [this.tree.querySelector("[aria-selected=true]"), panel].map((each) => each.getBoundingClientRect());
    panel.scrollTop += Math.min(row.top - box.top - 8, Math.max(row.bottom - box.bottom + 8, 0));
  }

  update(run, work) {
    const ended = this.run && !this.run.finished && run.finished;
    Object.assign(this, { run, work });
    this.player.run = run;
    const { node } = this;
    if (ended && this.player.time === run.window.start) this.seek(this.momentOf(node)); // Unless the user has moved it.
    const draw = (part, inputs, drawPart) => {
      const state = JSON.stringify(inputs);
      if (this.drawn.get(part) !== state) drawPart();
      this.drawn.set(part, state);
    };
    const stage = [run.status, run.usage, run.due, work.busy];
    draw("header", [stage, work.pausing, work.error], () => drawHeader(this.header, this));
    draw("progress", work.progress, () => drawProgress(this.progress, work));
    draw("tree", [stage, node.id], () => {
      drawTree(this.tree, this, node.id, (id) => this.select(id));
      this.timeline.draw(run.nodes, node.id);
    });
    draw("inspector", node, () => drawInspector(this.inspector, this, node));
  }
}

const main = el("main");
const sidebar = LIVE && new Sidebar();
let current = null; // The RunView on show, if there is one.
let shown = null; // What `main` shows, as text: equal text needs no drawing.
let turn = 0;
let timer = null;

function show(key, build) {
  if (key === shown) return;
  current?.player.stop();
  [shown, current] = [key, null];
  fill(main, build());
}

function welcome() {
  return emptyState(
    "See why a video question got its answer",
    el("p", "Ask here, or from the terminal, Python or an agent's tool. Every run appears on this page, with its tree, the frames that the model saw, and each prompt and reply."),
    button("Ask your first question", () => askDialog().catch(complain), { symbol: "plus", look: "primary" }),
    el("p.quiet", "No video at hand? Run ", el("code", "ltr demo"), " in a terminal."),
  );
}

/** Fetch what the address names. Gives the function that draws it. */
async function load({ run: id, node, against }) {
  await sidebar.update();
  if (!id && sidebar.runs.length) return () => location.replace(linkTo({ run: sidebar.runs[0].id }));
  if (!id) return () => show("welcome", welcome);
  if (against) {
    const comparison = await get("compare", { before: against, after: id });
    return () => show(JSON.stringify(comparison), () => comparisonView(comparison));
  }
  const known = current?.run.id === id;
  const [{ run, work }, footage] = await Promise.all([get(runPath(id)), known || get(runPath(id, "footage"))]);
  document.title = `${run.nodes[0].question} · ltr debug`;
  return () => {
    if (run.id !== id) return location.replace(linkTo({ run: run.id, node })); // The address had only its start.
    show(`run ${id}`, () => (current = new RunView(run, work, footage, node)).element);
    current.update(run, work);
    if (!known) current.reveal();
  };
}

async function refresh() {
  const mine = ++turn;
  clearTimeout(timer);
  const place = route();
  const draw = await load(place).catch((error) => () => {
    if (current && current.run.id === place.run) return complain(error); // What is on show stays readable.
    show(error.message, () => emptyState("This cannot be shown", notice("bad", error.message)));
  });
  if (mine !== turn) return; // A later refresh has overtaken this one.
  const poll = () => (document.hidden ? (timer = setTimeout(poll, BUSY_MILLISECONDS)) : refresh());
  draw();
  timer = setTimeout(poll, current && isWorking(current.run, current.work) ? BUSY_MILLISECONDS : IDLE_MILLISECONDS);
}

function pressShortcut(event) {
  const typing = event.target.matches("input:not([type=range]), textarea, select") || document.querySelector("dialog");
  if (typing || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const target = document.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key.toLowerCase())}"]`);
  if (!target) return;
  event.preventDefault();
  target.click();
}

fill(document.body, sidebar && sidebar.element, main);
document.addEventListener("keydown", pressShortcut);
if (LIVE) {
  const theme = localStorage.getItem("theme");
  if (theme) document.documentElement.dataset.theme = theme;
  addEventListener("hashchange", () => {
    sidebar.element.classList.remove("open");
    refresh();
  });
  refresh();
} else {
  fill(main, new RunView(DATA.run, IDLE, DATA.footage).element);
}
