// Building elements. Strings always become text nodes: nothing here parses markup.

/** el("button.primary", {onclick, title}, "Run"). Attributes and children that are false or null are left out. */
function el(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const pair of Object.entries(value)) element.style.setProperty(...pair);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...rest);
}

/** Replace the children. If the focus was on one with a data-key, it goes to that one's successor. */
function fill(element, ...children) {
  const key = element.contains(document.activeElement) && document.activeElement.dataset.key;
  element.replaceChildren(...children.flat(Infinity).filter((child) => child !== false && child != null));
  if (key) element.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
  return element;
}

const ICONS = {
  logo: "M7 5v12h11M7 11h8",
  plus: "M12 5v14M5 12h14",
  play: "M8 5l11 7-11 7z",
  pause: "M9 5v14M15 5v14",
  step: "M6 5l9 7-9 7zM18 5v14",
  flag: "M6 21V4h12l-3 4 3 4H6",
  fork: "M7 4v16M7 15c0-5 10-2 10-8V4",
  compare: "M4 5h6v14H4zM14 5h6v14h-6z",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  edit: "M4 20l1-5L16 4l4 4L9 19zM14 6l4 4",
  bookmark: "M7 4h10v16l-5-4-5 4z",
  theme: "M20 14A8 8 0 1110 4a7 7 0 0010 10z",
  keys: "M3 7h18v11H3zM7 11h.01M12 11h.01M17 11h.01M8 15h8",
  menu: "M4 7h16M4 12h16M4 17h16",
  sound: "M4 10v4h4l5 4V6l-5 4zM17 9a4 4 0 010 6",
  muted: "M4 10v4h4l5 4V6l-5 4zM17 10l4 4M21 10l-4 4",
  swap: "M4 8h15l-4-4M20 16H5l4 4",
  locate: "M11 4a7 7 0 100 14 7 7 0 000-14zM16 16l4 4",
  look: "M2 12s4-7 10-7 10 7 10 7-4 7-10 7S2 12 2 12zM12 9a3 3 0 100 6 3 3 0 000-6z",
  speech: "M4 5h16v11H10l-4 4v-4H4z",
  screen: "M3 5h18v12H3zM8 21h8M7 9h10M7 13h6",
  reason: "M12 4v7M5 20v-5q0-4 4-4h6q4 0 4 4v5M12 11v9",
};

function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", ICONS[name]);
  svg.append(path);
  return svg;
}

/** `shortcut` is the key that presses it. A `bare` button shows only its icon. */
function button(label, onclick, { symbol, shortcut, bare, look = "", hint = label } = {}) {
  const title = shortcut ? `${hint} (${shortcut.toUpperCase()})` : hint;
  return el(
    `button.button.${look}.${bare ? "bare" : ""}`,
    { type: "button", onclick, title, "aria-label": bare && label, "aria-keyshortcuts": shortcut, "data-key": label },
    symbol && icon(symbol),
    !bare && label,
  );
}

function meter(fraction) {
  return el("span.meter", el("span", { style: { width: `${100 * fraction}%` } }));
}

function notice(tone, ...content) {
  return el(`div.notice.${tone}`, { role: tone === "bad" ? "alert" : "note" }, content);
}

function emptyState(title, ...content) {
  return el("div.empty", el("span.mark", icon("logo")), el("h1", title), content);
}

function toast(text, tone = "") {
  document.querySelector(".toast")?.remove();
  const shown = el(`div.toast.${tone}`, { role: "alert", onclick: () => shown.remove() }, text);
  document.body.append(shown);
  setTimeout(() => shown.remove(), tone ? 12000 : 4000);
}
