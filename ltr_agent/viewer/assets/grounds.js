// The words and the objects that a node's answer rests on.

const BOXED_SIDE = 540;

function quoteList(view, quotes) {
  const row = (quote) =>
    el("button.quote", { type: "button", onclick: () => view.seek(quote.start) },
      el("span.mono", spanText(quote)),
      el("span.source", icon(quote.source), quote.source === "screen" ? "On screen" : quote.speaker || "Speech"),
      el("span.words", { dir: "auto" }, quote.text));
  return el("div.quotes", quotes.map(row));
}

function boxOver({ label, score, left, top, right, bottom }) {
  const shares = Object.entries({ left, top, width: right - left, height: bottom - top });
  const style = Object.fromEntries(shares.map(([side, share]) => [side, `${100 * share}%`]));
  return el("span.box", { style, title: `${label}, ${percent(score)}` }, el("span", label));
}

function keyObjects(view, node) {
  const times = [...new Set(node.objects.flatMap((each) => each.frames))].toSorted((a, b) => a - b);
  const tiles = times.map((time) => thumbnail(view, time, { side: BOXED_SIDE }));
  const chip = ({ name, frames }) =>
    el("button.chip", { type: "button", dir: "auto", title: frames.map(clock).join(", "), onclick: () => view.seek(frames[0] ?? 0) }, name);
  const state = el("span.quiet", { role: "status" });
  const element = el("div.objects", el("div.chips", node.objects.map(chip), state), el("div.frames", tiles));

  // A frame at a time, and only while the node is on show: the detector takes seconds for each.
  const drawBoxes = async () => {
    const unboxed = new Set(node.objects.map((each) => each.name));
    state.textContent = "Finding boxes…";
    for (const [index, time] of times.entries()) {
      const boxes = await boxesAt(view.run, node, time);
      if (LIVE && !element.isConnected) return;
      tiles[index].append(...boxes.map(boxOver));
      for (const box of boxes) unboxed.delete(box.name);
    }
    state.textContent = unboxed.size ? `The detector has no box for: ${[...unboxed].join(", ")}` : "";
  };
  if (!view.footage.problem && (LIVE || DATA.boxes[node.id])) {
    drawBoxes().catch((error) => (state.textContent = `No boxes. ${error.message}`));
  }
  return element;
}
