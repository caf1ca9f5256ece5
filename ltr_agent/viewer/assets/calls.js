// A node's model calls: frames, prompt, reply and cost. Many scored calls in a row become one grid.

const THUMBNAIL_SIDE = 256;
const GRID_FROM = 3;

/** `view` has the run, its footage and `seek`. */
function thumbnail(view, time, { onclick = () => view.seek(time), side = THUMBNAIL_SIDE, below } = {}) {
  const source = view.footage.picture && time != null && frameAddress(view.run, time, side);
  const label = time == null ? "no frame" : clock(time);
  return el(
    "button.thumbnail", { type: "button", onclick, title: label },
    source ? el("img", { loading: "lazy", alt: "", src: source }) : el("span.blank"),
    el("span.time", label),
    below,
  );
}

function frameStrip(view, times) {
  return el("div.frames", times.map((time) => thumbnail(view, time)));
}

function bars(pairs, chosen) {
  const row = ([label, share], index) =>
    el(`div.bar.${index === chosen ? "chosen" : ""}`, el("span", { dir: "auto" }, label), meter(share), percent(share));
  return el("div.bars", pairs.map(row));
}

function callBody(view, call) {
  const prompt = el("pre", { tabindex: 0, dir: "auto" }, call.prompt);
  // The step's own words come last, after fixed instructions and examples.
  new ResizeObserver(() => (prompt.scrollTop = prompt.scrollHeight)).observe(prompt);
  return el(
    "div.call",
    call.frames.length > 0 && frameStrip(view, call.frames),
    el("div.exchange",
      el("div", el("h4", "Prompt"), prompt),
      el("div", el("h4", "Reply"), el("pre.reply", { tabindex: 0, dir: "auto" }, call.reply || "(empty)"),
        call.probabilities && bars(Object.entries(call.probabilities)))),
  );
}

/** The chance of "yes" if the call was a yes-or-no question, else undefined. */
function chanceOfYes(call) {
  return Object.entries(call.probabilities ?? {}).find(([word]) => word.toLowerCase() === "yes")?.[1];
}

function probeGrid(view, calls) {
  const detail = el("div");
  const ordered = calls.toSorted((a, b) => a.prompt.localeCompare(b.prompt) || a.frames[0] - b.frames[0]);
  const show = (index) => {
    tiles.forEach((tile, other) => tile.setAttribute("aria-pressed", other === index));
    const call = ordered[index];
    fill(detail, callBody(view, call.frames.length > 1 ? call : { ...call, frames: [] }));
  };
  const tiles = ordered.map((call, index) => {
    const [time, yes] = [call.frames[Math.floor(call.frames.length / 2)], chanceOfYes(call)];
    const pick = () => {
      show(index);
      if (time != null) view.seek(time);
    };
    const below = el(`span.yes.${yes >= 0.5 ? "likely" : ""}`, meter(yes), percent(yes));
    return thumbnail(view, time, { onclick: pick, below });
  });
  const chances = ordered.map(chanceOfYes);
  show(chances.indexOf(Math.max(...chances)));
  return el("div.checks", el("div.frames.probes", tiles), detail);
}

function grouped(calls) {
  const groups = [];
  for (const call of calls) {
    const last = groups.at(-1)?.[0];
    if (last?.step === call.step && chanceOfYes(last) != null && chanceOfYes(call) != null) groups.at(-1).push(call);
    else groups.push([call]);
  }
  return groups.flatMap((group) => (group.length < GRID_FROM ? group.map((call) => [call]) : [group]));
}

/** The group that gave the answer: the last one, bar a lone yes-or-no call that only checks it. */
function decisive(groups) {
  const answers = (group) => group.length > 1 || chanceOfYes(group[0]) == null;
  const lastStep = groups.filter(([call]) => call.step === groups.at(-1)[0].step);
  return lastStep.findLast(answers) ?? lastStep[0];
}

function callList(view, groups) {
  return groups.map((group) => {
    const [first] = group;
    const total = (name) => group.reduce((sum, call) => sum + call.usage[name], 0);
    const usage = Object.fromEntries(Object.keys(first.usage).map((name) => [name, total(name)]));
    const summary = el(
      "summary", el("strong", STEPS[first.step] ?? first.step),
      el("span.gist", group.length > 1 ? "chance of yes" : first.reply),
      el("span.cost", { title: first.model }, `${shortModel(first.model)} · ${cost(usage)}`),
    );
    // Filled when opened, so that no frame is decoded for a call that nobody looks at.
    const open = () => details.children.length === 1 &&
      details.append(el("div.body", group.length > 1 ? probeGrid(view, group) : callBody(view, first)));
    const details = el("details", { open: group === decisive(groups), ontoggle: open }, summary);
    return details;
  });
}
