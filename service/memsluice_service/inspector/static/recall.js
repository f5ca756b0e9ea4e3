// Try a recall, and see why each item was found.

import { post } from "./api.js";
import { badge, day, el, empty, facts, field, href, load, period, prose, score, show, words } from "./dom.js";

const RELEVANT = 0.5;

export function recallView(user) {
  const query = el("input", { required: true, maxlength: 8000, dir: "auto", placeholder: "Where do I live?" });
  const asOf = el("input", { type: "date", min: "1800-01-01", max: "9000-12-31" });
  const budget = el("input", { type: "number", required: true, min: 1, max: 32000, value: 1000 });
  const output = el("div", { class: "stack" });
  let asked = {};

  function submit(event) {
    event.preventDefault();
    // The question goes in the address, so that Back returns to it from a memory.
    const before = location.hash;
    location.hash = href({ user, tab: "recall", query: query.value, as_of: asOf.value, tokens: budget.value });
    if (location.hash === before) visit(asked);
  }

  function visit(place) {
    asked = place;
    query.value = place.query ?? "";
    asOf.value = place.as_of ?? "";
    budget.value = place.tokens ?? budget.defaultValue;
    const holder = el("div", { class: "stack" });
    show(output, place.query ? holder : empty("Ask a question", "See what an agent would be given, and why."));
    if (!place.query) return;
    const request = {
      user_id: user,
      query: place.query,
      as_of: place.as_of ? `${place.as_of}T23:59:59.999999Z` : null,
      max_tokens: budget.value,
      explain: true,
    };
    load(holder, "the recall", async () => draw(user, await post("recall", request)));
  }

  const form = el(
    "form",
    { class: "controls ask", submit },
    field("Question", query),
    field("As of (end of day, UTC)", asOf),
    field("Token budget", budget),
    el("button", { class: "primary" }, "Recall"),
  );
  return { node: el("div", { class: "stack" }, form, output), visit };
}

function draw(user, result) {
  const unsearched = result.degraded.join(", ");
  const warning =
    unsearched && el("p", { class: "notice", role: "alert" }, `Incomplete: could not search ${unsearched}.`);
  const parts = result.items.flatMap((item) => Object.values(item.explanation ?? {}));
  const largest = parts.reduce((most, part) => Math.max(most, Math.abs(part)), 0);
  const rows = result.items.map((item, place) => row(user, item, largest, place === 0));
  const nothing = unsearched
    ? empty("Nothing in the part that was searched", "Try again later.")
    : empty("Nothing found", "Nothing matches within this date and budget.");
  const items = rows.length > 0 ? el("ol", { class: "card rows", "aria-label": "Results, best first" }, rows) : nothing;
  return [warning, el("div", { class: "split" }, items, summary(result))];
}

function summary(result) {
  const doubt = result.degraded.length > 0 ? "nothing relevant in what was searched" : "probably nothing relevant";
  const verdict = result.confidence >= RELEVANT ? "" : `: ${doubt}`;
  const parsed = facts(Object.entries(result.explanation ?? {}).map(([name, value]) => [words(name), plain(value)]));
  return el(
    "section",
    { class: "card padded detail stack", "aria-label": "Explanation" },
    el(
      "div",
      {},
      el("h2", { role: "status" }, `Confidence ${score(result.confidence)}${verdict}`),
      bar(result.confidence, result.confidence >= RELEVANT ? "construct" : "skip"),
    ),
    parsed && el("div", {}, el("h2", {}, "How the question was read"), parsed),
    result.context &&
      el("div", {}, el("h2", {}, `Context for the prompt, ${result.tokens} tokens`), el("pre", {}, result.context)),
  );
}

/** Any JSON value as a short phrase. */
function plain(value) {
  if (value === null || value === false) return "";
  if (value === true) return "yes";
  if (Array.isArray(value)) return value.map(plain).join(", ");
  if (typeof value !== "object") return String(value);
  if (value.start && value.end) return period(value);
  return plain(Object.entries(value).map(([name, inner]) => `${name} ${plain(inner)}`));
}

function bar(share, tone) {
  const filled = el("span", {});
  filled.style.width = `${100 * share}%`;
  return el("span", { class: "bar", "data-tone": tone, "aria-hidden": "true" }, filled);
}

function row(user, item, largest, isFirst) {
  const label = (place) => (item.memory_ids.length > 1 ? `Memory ${place + 1}` : "Open");
  const open = (memory, place) => el("a", { href: href({ user, tab: "memories", memory }) }, label(place));
  return el(
    "li",
    { class: "item" },
    prose(item.text),
    el(
      "p",
      { class: "line muted small" },
      badge(item.kind),
      item.status !== "current" && badge(item.status),
      item.speaker && el("bdi", {}, item.speaker),
      el("time", {}, `said ${day(item.time)}`),
      item.happened && el("span", {}, `happened ${period(item.happened)}`),
      item.memory_ids.map(open),
    ),
    signals(item, largest, isFirst),
  );
}

/** Each signal's part in an item's score, largest first. */
function signals(item, largest, open) {
  const parts = Object.entries(item.explanation ?? {})
    .filter(([, part]) => Math.abs(part) >= 0.005)
    .sort(([, one], [, other]) => other - one);
  const leaders = parts.slice(0, 2).map(([name]) => words(name));
  const signal = ([name, part]) =>
    el(
      "li",
      {},
      el("span", {}, words(name)),
      bar(Math.abs(part) / largest, part > 0 ? "construct" : "superseded"),
      el("span", {}, `${part > 0 ? "+" : "−"}${score(Math.abs(part))}`),
    );
  return el(
    "details",
    { class: "muted small", open },
    el("summary", {}, `Score ${score(item.score)}`, leaders.length > 0 && `, led by ${leaders.join(" and ")}`),
    el("ul", { class: "signals" }, parts.map(signal)),
  );
}
