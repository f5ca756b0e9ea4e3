// A user's memories, with the chosen one beside them.

import { get } from "./api.js";
import { badge, day, el, empty, field, href, load, paged, shorten, show } from "./dom.js";
import { memoryDetail } from "./memory.js";

const MEMORIES_A_PAGE = 50;

export function memoriesView(user) {
  const list = el("div", { class: "stack" });
  const detail = el("section", { class: "card padded detail", "aria-label": "The chosen memory", tabindex: -1 });
  const news = el("p", { class: "muted", role: "status" });
  const status = choice(["current", "superseded", "merged", "withheld", "any"]);
  const type = choice(["any", "fact", "profile", "episodic"]);
  let chosen, reloadPage;

  function choice(names) {
    return el("select", { change: openList }, names.map((name) => el("option", {}, name)));
  }

  function openList() {
    const filters = { status: status.value, type: type.value === "any" ? null : type.value };
    const fetchPage = (cursor) => get("memories", { user_id: user, ...filters, cursor, limit: MEMORIES_A_PAGE });
    reloadPage = paged(list, "memories", fetchPage, drawList);
  }

  function drawList(memories, pager) {
    const hint = "None has this status and type. Routing shows what became of each turn.";
    if (memories.length === 0) return [empty("No memories", hint), pager];
    return [el("ol", { class: "card rows", "aria-label": "Memories, newest first" }, memories.map(row)), pager];
  }

  function row(memory) {
    const link = el(
      "a",
      {
        class: "memory",
        href: href({ user, tab: "memories", memory: memory.id }),
        "data-id": memory.id,
        "aria-current": memory.id === chosen && "true",
      },
      el("p", { class: "prose", dir: "auto" }, shorten(memory.text, 240)),
      el(
        "p",
        { class: "line muted small" },
        badge(memory.type),
        memory.status !== "current" && badge(memory.status),
        el("time", {}, day(memory.valid_from)),
        memory.source_ids.length > 1 && el("span", {}, `said ${memory.source_ids.length} times`),
      ),
    );
    return el("li", {}, link);
  }

  function deleted(erased) {
    show(news, erased.memories > 1 ? "Deleted the memory and its repeats." : "Deleted the memory.");
    location.replace(href({ user, tab: "memories" }));
    reloadPage();
    status.focus();
  }

  function visit(place) {
    chosen = place.memory;
    for (const link of list.querySelectorAll("a")) link.ariaCurrent = link.dataset.id === chosen ? "true" : null;
    // A fresh holder, so that a slow answer for the last choice lands nowhere.
    const holder = el("div", { class: "stack" });
    const hint = el("p", { class: "muted" }, "Pick a memory to see its dimensions, links and history.");
    show(detail, chosen ? holder : hint);
    if (!chosen) return;
    show(news);
    detail.focus();
    load(holder, "the memory", () => memoryDetail(user, chosen, deleted));
  }

  openList();
  const filters = el("div", { class: "controls" }, field("Status", status), field("Type", type), news);
  return { node: el("div", { class: "stack" }, filters, el("div", { class: "split" }, list, detail)), visit };
}
