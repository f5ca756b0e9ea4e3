// RPE for each turn, oldest on the left. The list under it says the same in text.

import { day, score, shorten, svg } from "./dom.js";

const WIDTH = 1000;
const HEIGHT = 190;
const PLOT = { left: 34, right: WIDTH - 92, top: 12, bottom: HEIGHT - 28 };
const DATE_GAP = 84;

const height = (rpe) => PLOT.bottom - rpe * (PLOT.bottom - PLOT.top);

export function chart(turns, pick) {
  const step = (PLOT.right - PLOT.left) / turns.length;
  const left = (place) => PLOT.left + place * step;
  return svg(
    "svg",
    { class: "chart", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `RPE of ${turns.length} turns` },
    [0, 0.5, 1].map(gridLine),
    threshold(turns, "low_threshold", "keep", left),
    threshold(turns, "high_threshold", "evolve", left),
    dates(turns, left),
    turns.map((turn, place) => mark(turn, left(place), step, pick)),
  );
}

function gridLine(rpe) {
  const y = height(rpe);
  return [
    svg("line", { class: "grid", x1: PLOT.left, x2: PLOT.right, y1: y, y2: y }),
    svg("text", { x: PLOT.left - 8, y: y + 4, "text-anchor": "end" }, rpe.toFixed(1)),
  ];
}

/** A step line, since an adaptive threshold differs from turn to turn. */
function threshold(turns, name, label, left) {
  const levels = turns.map((turn) => turn.receipt[name]);
  const steps = levels.map((level, place) => `V${height(level)}H${left(place + 1)}`);
  const last = levels.at(-1);
  return [
    svg("path", { class: "threshold", d: `M${PLOT.left} ${height(levels[0])}${steps.join("")}` }),
    svg("text", { x: PLOT.right + 8, y: height(last) + 4 }, `${label} ≥ ${score(last)}`),
  ];
}

function dates(turns, left) {
  let last = { x: -Infinity };
  return turns.map((turn, place) => {
    const next = { x: left(place), date: day(turn.time) };
    if (next.date === last.date || next.x - last.x < DATE_GAP) return null;
    last = next;
    return [
      svg("line", { class: "grid", x1: next.x, x2: next.x, y1: PLOT.bottom, y2: HEIGHT - 4 }),
      svg("text", { x: next.x + 5, y: HEIGHT - 6 }, next.date),
    ];
  });
}

function mark(turn, x, width, pick) {
  const { route, rpe, override } = turn.receipt;
  const middle = x + width / 2;
  return svg(
    "g",
    { class: override ? "mark overruled" : "mark", "data-tone": route, click: () => pick(turn) },
    svg("title", {}, `${route}, RPE ${score(rpe)}: ${shorten(turn.text, 160)}`),
    svg("rect", { x, width, y: PLOT.top - 8, height: PLOT.bottom - PLOT.top + 16, rx: 4 }),
    svg("line", { x1: middle, x2: middle, y1: PLOT.bottom, y2: height(rpe) }),
    svg("circle", { cx: middle, cy: height(rpe), r: Math.min(route === "skip" ? 2.5 : 5, width * 0.4) }),
  );
}
