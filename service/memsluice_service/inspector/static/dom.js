// Building elements. A string always becomes a text node, never markup.

import { encode } from "./api.js";

const FOLD_AT = 500;

export const el = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  return show(node, children);
}

/** Replaces a node's children. Nested lists are flattened, and what is false or missing is left out. */
export function show(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

export const href = (place) => `#${encode(place)}`;
export const button = (label, click, attributes = {}) => el("button", { type: "button", click, ...attributes }, label);
export const badge = (label, tone = label) => el("span", { class: "badge", "data-tone": tone }, label);
export const field = (label, control) => el("label", { class: "field" }, el("span", {}, label), control);
export const empty = (title, ...hint) => el("div", { class: "empty" }, el("h2", {}, title), el("p", {}, hint));

export const score = (value) => value.toFixed(2);
export const words = (name) => name.replaceAll("_", " ");
export const day = (time) => new Date(time).toISOString().slice(0, 10);
export const minute = (time) => new Date(time).toISOString().slice(0, 16).replace("T", " ");
export const period = (days) => days && (days.start === days.end ? days.start : `${days.start} to ${days.end}`);
export const shorten = (text, most) => (text.length > most ? `${text.slice(0, most).toWellFormed()}…` : text);

/** Stored text, folded if it is long. */
export function prose(text) {
  const paragraph = el("p", { class: "prose", dir: "auto", tabindex: -1 }, shorten(text, FOLD_AT));
  if (text.length > FOLD_AT) {
    paragraph.append(" ", button("Show all", () => show(paragraph, text).focus(), { class: "link" }));
  }
  return paragraph;
}

/** A description list of the [name, value] pairs that have a value. */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => value?.length);
  const rows = known.map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]);
  return known.length > 0 && el("dl", { class: "facts" }, rows);
}

const latestLoad = new WeakMap();

/** Fills `target` with what `build` makes, or with its error. An answer that a later one overtook is dropped. */
export async function load(target, what, build) {
  const ticket = Symbol();
  latestLoad.set(target, ticket);
  const hadFocus = target.contains(document.activeElement);
  target.setAttribute("aria-busy", "true");
  if (!target.hasChildNodes()) show(target, el("p", { class: "loading" }, "Loading…"));

  const content = await build().catch((error) =>
    el(
      "div",
      { class: "notice error", role: "alert" },
      el("p", {}, `Could not load ${what}: ${error.message}.`),
      button("Try again", () => load(target, what, build)),
    ),
  );
  if (latestLoad.get(target) !== ticket) return;
  show(target, content).removeAttribute("aria-busy");
  // The button that asked for this is gone, and the keyboard must not fall back to the top of the page.
  if (hadFocus) {
    target.tabIndex = -1;
    target.focus();
  }
}

/** Shows a listing a page at a time. `draw` gets a page's items and its pager. Returns what reloads that page. */
export function paged(target, what, fetchPage, draw, labels = ["Newer", "Older"]) {
  let cursors = [];
  const open = (trail) =>
    load(target, what, async () => {
      const page = await fetchPage(trail.at(-1));
      cursors = trail;
      const pager = el(
        "div",
        { class: "pager", role: "group", "aria-label": `Pages of ${what}` },
        button(labels[0], () => open(trail.slice(0, -1)), { disabled: trail.length === 0 }),
        el("span", {}, `Page ${trail.length + 1}`),
        button(labels[1], () => open([...trail, page.cursor]), { disabled: !page.cursor }),
      );
      return draw(page.items, (trail.length > 0 || page.cursor) && pager);
    });
  open(cursors);
  return () => open(cursors);
}
