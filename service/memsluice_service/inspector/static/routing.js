// The routing timeline: what the gate did with each turn, and why.

import { get } from "./api.js";
import { chart } from "./chart.js";
import { badge, button, el, empty, facts, minute, paged, prose, score } from "./dom.js";
import { reason } from "./reasons.js";

const TURNS_A_PAGE = 100;
const ROUTES = ["evolve", "construct", "skip", "reply", "ignore"];

export function routingView(user) {
  const node = el("div", { class: "stack" });
  paged(node, "turns", (cursor) => get("turns", { user_id: user, cursor, limit: TURNS_A_PAGE }), draw);
  return { node };
}

function draw(turns, pager) {
  if (turns.length === 0) return [empty("No turns", "Nothing is stored under this user id."), pager];
  const rows = new Map(turns.map((turn) => [turn, row(turn)]));
  const scored = turns.filter((turn) => turn.receipt.rpe != null).reverse();

  function pick(turn) {
    rows.get(turn).hidden = false;
    rows.get(turn).focus({ preventScroll: true });
    rows.get(turn).scrollIntoView({ block: "center" });
  }

  const heading = el("div", { class: "heading" }, el("h2", {}, "Reward prediction error"), legend(rows), pager);
  const caption = "RPE = utility × (surprise + 0.4), at most 1. A hollow mark is a turn whose RPE was overruled.";
  const plot = scored.length > 0 && [
    el("div", { class: "sideways" }, chart(scored, pick)),
    el("p", { class: "muted small" }, caption),
  ];
  return [
    el("section", { class: "card padded" }, heading, plot),
    el("ol", { class: "card rows", "aria-label": "Turns, newest first" }, [...rows.values()]),
  ];
}

/** This page's count of each route, as buttons that hide and show its turns. */
function legend(rows) {
  const toggles = ROUTES.map((route) => {
    const own = [...rows].filter(([turn]) => turn.receipt.route === route).map(([, node]) => node);
    const toggle = ({ currentTarget: chip }) => {
      const hide = chip.ariaPressed === "true";
      chip.ariaPressed = String(!hide);
      for (const node of own) node.hidden = hide;
    };
    const attributes = { class: "chip", "data-tone": route, "aria-pressed": "true" };
    return own.length > 0 && button([`${route} `, el("b", {}, own.length)], toggle, attributes);
  });
  return el("div", { class: "legend", role: "group", "aria-label": "Routes to list" }, toggles);
}

function row(turn) {
  const { receipt } = turn;
  const scores = ["utility", "surprise", "conflict"].filter((name) => receipt[name] != null);
  const about = facts([
    ["Turn id", turn.id],
    ["Dialogue", turn.session_id],
    ["Utility class", receipt.utility_class],
    ...Object.entries(turn.metadata).map(([name, value]) => [`metadata.${name}`, JSON.stringify(value)]),
  ]);
  return el(
    "li",
    { class: "turn", tabindex: -1, "data-route": receipt.route },
    el(
      "div",
      { class: "muted small" },
      el("time", { title: "UTC" }, minute(turn.time)),
      el("bdi", {}, turn.speaker ?? turn.role),
    ),
    el("div", {}, badge(receipt.route)),
    el(
      "div",
      {},
      turn.text && prose(turn.text),
      el("details", { class: "muted small" }, el("summary", {}, reason(receipt)), about),
      receipt.error && el("p", { class: "problem small" }, `${receipt.status}, with an error: ${receipt.error}`),
    ),
    receipt.rpe != null &&
      el(
        "div",
        { class: "scores" },
        el("b", {}, `RPE ${score(receipt.rpe)}`),
        el("span", { class: "muted small" }, scores.map((name) => `${name} ${score(receipt[name])}`).join(" · ")),
      ),
  );
}
