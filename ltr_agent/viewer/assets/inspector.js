// Everything about the selected node.

function drawInspector(element, view, node) {
  const part = (title, ...content) => el("section", el("h3", title), content);
  const seekTo = (span) =>
    el("button.chip", { type: "button", onclick: () => view.seek(span.start), title: `Score ${percent(span.score)}` },
      el("span.mono", spanText(span)), span.note && ` ${span.note}`);
  const exemplar = (each) => el("li", String(each.question), el("pre", String(each.plan)));
  const folded = (title, ...content) => el("details", el("summary", el("strong", title)), el("div.body", content));

  const facts = el(
    "div.facts",
    el("h2", { dir: "auto" }, node.question),
    node.answer !== node.evidence.map(spanText).join(", ") && part(node.pinned ? "Your answer" : "Answer",
      el("p.answer", { "data-status": node.status, dir: "auto" }, node.answer ?? STATUSES[node.status])),
    node.options.length > 0 &&
      part("Options", bars(node.options.map((option, index) => [option, node.scores[index] ?? 0]), node.option)),
    node.overturned.length > 0 && part("Overturned by the check", node.overturned.map((old) => el("p", el("s", old)))),
    node.evidence.length > 0 && part("Evidence", el("div.chips", node.evidence.map(seekTo))),
    node.window && part("Scope", el("div.chips", seekTo(node.window), el("span.quiet", node.scope))),
    node.items.length > 0 && part("Findings", el("pre", JSON.stringify(node.items, null, 2))),
  );
  const groups = grouped(node.calls);
  const onShow = new Set(decisive(groups)?.flatMap((call) => call.frames));
  const work = el(
    "div.work",
    node.quotes.length > 0 && part("Words behind the answer", quoteList(view, node.quotes)),
    node.objects.length > 0 && part("Key objects", keyObjects(view, node)),
    node.frames.some((time) => !onShow.has(time)) && part("Frames behind the answer", frameStrip(view, node.frames)),
    node.exemplars.length > 0 &&
      folded(`${counted(node.exemplars.length, "exemplar")} shown to the planner`, el("ul", node.exemplars.map(exemplar))),
    callList(view, groups),
    node.calls.length === 0 &&
      el("p.quiet", node.status === "pending" ? "No model has been called for this node yet." : "This node needed no model call."),
  );
  const actions = LIVE && el(
    "div.actions",
    button("Correct", () => editDialog(view.run, node), { symbol: "edit", shortcut: "e", look: "strong" }),
    node.kind !== "locate" && button("Add sub-question", () => addDialog(view.run, node), { symbol: "plus", shortcut: "a" }),
    node.parent && button("Remove", () => removeDialog(view.run, node), { symbol: "trash" }),
  );
  const spent = node.calls.length > 0 && el("span.cost", cost(node.usage));
  fill(element, el("div.heading", kindBadge(node), el("strong", `Node ${node.id}`), spent, actions),
    el("div.columns", { "data-kind": node.kind }, facts, work));
}
