// A run's question, answer and cost, and what can be done with it.

function runFacts(run) {
  const model = (role, name) => el("span", { title: name }, el("span.role", role), shortModel(name));
  return el(
    "div.meta",
    run.model === run.planner ? model("Model", run.model) : [model("Sees", run.model), model("Plans", run.planner)],
    run.strategy !== "tree" && el("span", el("span.role", "Strategy"), run.strategy),
    run.subtitles && el("span", el("span.role", "Subtitles"), run.subtitles),
    el("span", { title: run.origin && "Only this run's new work" }, el("span.role", "Cost"), cost(run.usage)),
  );
}

function verdict(run, busy = false) {
  const [root] = run.nodes;
  return el(
    "div.verdict", statusBadge(busy ? "running" : run.status),
    run.finished && root.answer != null && el("span.final", { dir: "auto" }, root.answer),
  );
}

function runControls(run, work) {
  const act = (action) => () => post(runPath(run.id, action)).then(refresh, complain);
  if (work.busy) return button(work.pausing ? "Pausing…" : "Pause", act("pause"), { symbol: "pause", shortcut: "p" });
  return !run.finished && !isWorking(run, work) && [
    button("Step", act("step"), { symbol: "step", shortcut: "s", hint: "Do what is due now, then pause" }),
    button(run.status === "failed" ? "Try again" : "Run", act("finish"), { symbol: "play", shortcut: "r", look: "primary" }),
    button("Run until…", () => breakDialog(run), { symbol: "flag", shortcut: "u" }),
  ];
}

function drawHeader(element, { run, work, footage }) {
  const download = () => el("a", { href: address(runPath(run.id, "export")), download: "" }).click();
  const actions = LIVE
    ? [
        runControls(run, work),
        button("Fork", () => forkDialog(run, footage), { symbol: "fork", shortcut: "f", hint: "Rerun with another planner or model" }),
        button("Compare", () => compareDialog(run), { symbol: "compare", shortcut: "c" }),
        run.finished && run.strategy !== "direct" &&
          button("Save as an exemplar", () => exemplarDialog(run), { symbol: "bookmark", bare: true }),
        button("Save as HTML", download, { symbol: "download", bare: true }),
        button("Delete the run", () => deleteDialog(run), { symbol: "trash", bare: true }),
      ]
    : themeButton();
  const origin = run.origin &&
    el("span", " · from ", LIVE ? el("a", { href: linkTo({ run: run.origin }) }, run.origin) : run.origin);
  const problem = work.error ?? (!work.busy && run.error);
  fill(
    element,
    el("div.top",
      el("div.title", el("div.id", `Run ${run.id}`, origin), el("h1", { dir: "auto" }, run.nodes[0].question)),
      el("div.actions", actions)),
    el("div.result", verdict(run, work.busy), runFacts(run)),
    problem && notice("bad", problem),
    run.notice && notice("warn", run.notice),
    LIVE && run.status === "running" && !work.busy && el("p.cost", "Another program is working on this run."),
  );
}

/** Slow work, such as loading a model or indexing. The tree already shows the steps themselves. */
function drawProgress(element, work) {
  const slow = work.progress.filter(({ label }) => !(label.split(" ")[0] in STEPS));
  fill(element, slow.map(({ label, done, total }) => el("div.progress", el("span", label), meter(done / total))));
}

function themeButton() {
  const flip = () => {
    const root = document.documentElement;
    const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    root.dataset.theme = dark ? "light" : "dark";
    if (LIVE) localStorage.setItem("theme", root.dataset.theme); // A sandboxed export has no storage.
  };
  return button("Dark or light", flip, { symbol: "theme", shortcut: "t", bare: true });
}
