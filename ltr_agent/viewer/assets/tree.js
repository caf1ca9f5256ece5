// The tree of questions. Arrow keys move through it.

const depthOf = (node) => node.id.split(".").length - 1;

function drawTree(element, { run, work }, selected, select) {
  const move = (event) => {
    const at = run.nodes.findIndex((node) => node.id === selected);
    const next = {
      ArrowDown: run.nodes[at + 1]?.id, ArrowUp: run.nodes[at - 1]?.id, Home: run.nodes[0].id, End: run.nodes.at(-1).id,
      ArrowLeft: run.nodes[at].parent, ArrowRight: run.nodes.find((node) => node.parent === selected)?.id,
    }[event.key];
    if (!next) return;
    event.preventDefault();
    select(next);
    element.querySelector("[aria-selected=true]").focus();
  };
  const branch = (node) => {
    const task = run.due.find((due) => due.node === node.id);
    const children = run.nodes.filter((child) => child.parent === node.id);
    const attributes = {
      role: "treeitem", "aria-level": depthOf(node) + 1, "aria-selected": String(node.id === selected),
      tabindex: node.id === selected ? 0 : -1, "data-key": node.id, "data-kind": node.kind,
      onclick: () => select(node.id), onkeydown: move,
    };
    return el(
      "li", { role: "none" },
      el("div.node", attributes, nodeSummary(node, task && nextStep(task, isWorking(run, work)), isOutdated(run, node))),
      children.length > 0 && el("ul", { role: "none" }, children.map(branch)),
    );
  };
  fill(element, branch(run.nodes[0]));
}

/** An answer from before an edit, with work still due on the node or below it. */
function isOutdated(run, node) {
  return run.due.some((task) => `${task.node}.`.startsWith(`${node.id}.`));
}

function nextStep(task, busy) {
  return el(`span.tag.next.${busy ? "busy" : ""}`, `${busy ? "" : "Next: "}${STEPS[task.step]}`);
}

/** Shared by the tree and the comparison. */
function nodeSummary(node, next = false, outdated = false) {
  const tags = [
    node.scope && el("span.tag", node.scope),
    node.rule && el("span.tag", { title: "Worked out in code from the located spans" }, `rule: ${node.rule}`),
    node.scan && el("span.tag", "scan"),
    node.direct && el("span.tag", { title: "The parent's question, asked outright" }, "direct"),
    node.pinned && el("span.tag.pinned", "corrected"),
    node.overturned.length > 0 && el("span.tag.warn", "overturned"),
    node.capped && el("span.tag.warn", `budget of ${node.capped} spent`),
  ];
  const sure = node.confidence != null && !node.pinned && !outdated;
  return [
    el(
      "div.line", kindBadge(node), el("span.id", node.id), tags.filter(Boolean), next,
      sure && el("span.sure", { title: "Confidence" }, meter(node.confidence), percent(node.confidence)),
    ),
    el("div.question", { dir: "auto" }, node.question),
    node.status !== "pending" &&
      el(`div.answer.${outdated ? "outdated" : ""}`, { "data-status": node.status, dir: "auto" },
        node.answer ?? STATUSES[node.status]),
    node.quotes.length > 0 && !outdated &&
      el("div.cited", icon(node.quotes[0].source), clock(node.quotes[0].start), el("q", { dir: "auto" }, node.quotes[0].text)),
  ];
}
