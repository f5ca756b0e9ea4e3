// One memory: its dimensions, links and history, and deleting it.

import { get, remove } from "./api.js";
import { badge, button, day, el, facts, href, load, minute, period, prose, shorten, show, words } from "./dom.js";

export async function memoryDetail(user, id, deleted) {
  const history = await get("memory/history", { user_id: user, id });
  const memory = history.find((each) => each.id === id);
  const { time, location, reason, purpose, keywords } = memory.dimensions;
  const flags = [words(memory.tier), memory.passing && "passing", memory.edited && "edited"].filter(Boolean);
  return [
    el("p", { class: "line" }, [memory.type, memory.status, ...flags].map((label) => badge(label))),
    el("div", { class: "statement" }, prose(memory.text)),
    facts([
      ["Why", memory.why],
      ["About", memory.about],
      ["Said", `${minute(memory.valid_from)} UTC`],
      ["True until", memory.valid_until && `${minute(memory.valid_until)} UTC`],
      ["Happened", period(time)],
      ["Location", location],
      ["Reason", reason],
      ["Purpose", purpose],
      ["Keywords", keywords.join(", ")],
      ["Tags", memory.tags.join(", ")],
      ["Dialogue", memory.session_id],
      ["Source turns", shorten(memory.source_ids.join(", "), 400)],
      ["Id", memory.id],
    ]),
    section("Links", memory.links.length > 0 ? links(memory) : none("No linked memories.")),
    section("History", history.length > 1 ? steps(history, id) : none("Never repeated or replaced.")),
    el("div", {}, button("Delete this memory", () => confirmDeletion(memory, deleted), { class: "danger" })),
  ];
}

const section = (title, content) => el("section", { "aria-label": title }, el("h2", {}, title), content);
const none = (text) => el("p", { class: "muted" }, text);

function linkTo(memory) {
  const place = { user: memory.user_id, tab: "memories", memory: memory.id };
  return el("a", { href: href(place), dir: "auto" }, shorten(memory.text, 200));
}

function links(memory) {
  const rows = memory.links.map((id) => {
    const row = el("li", {});
    load(row, "a linked memory", async () => linkTo(await get("memory", { user_id: memory.user_id, id })));
    return row;
  });
  return el("ul", { class: "links" }, rows);
}

function steps(history, id) {
  const step = (memory) =>
    el(
      "li",
      { "data-tone": memory.status },
      el("p", { class: "line muted small" }, el("time", {}, day(memory.valid_from)), badge(memory.status)),
      memory.id === id ? el("b", { dir: "auto" }, shorten(memory.text, 200)) : linkTo(memory),
    );
  return el("ol", { class: "history" }, history.map(step));
}

function confirmDeletion(memory, deleted) {
  const problem = el("p", { class: "problem", role: "alert" });

  const changes = el("div", {});
  load(changes, "what else will change", async () => {
    const { reworded, revived, replies } = await remove("memory", { user_id: memory.user_id, id: memory.id, preview: true });
    const lines = [
      ...reworded.map(({ text }) => `Reworded to: ${shorten(text, 200)}`),
      ...revived.map(({ text }) => `Current again: ${shorten(text, 200)}`),
      ...replies.map((id) => `The reply ${id} loses its restatement.`),
    ];
    return el("ul", {}, lines.map((line) => el("li", { dir: "auto" }, line)));
  });

  async function erase({ currentTarget: confirm }) {
    confirm.disabled = true;
    try {
      const erased = await remove("memory", { user_id: memory.user_id, id: memory.id });
      dialog.close();
      deleted(erased);
    } catch (error) {
      show(problem, `Could not delete it: ${error.message}.`);
      confirm.disabled = false;
    }
  }

  const dialog = el(
    "dialog",
    { "aria-label": "Delete this memory?", close: () => dialog.remove() },
    el("h2", {}, "Delete this memory?"),
    el("blockquote", { class: "prose", dir: "auto" }, shorten(memory.text, 300)),
    el("p", {}, "Its repeats and the words that stated it go too. This cannot be undone."),
    changes,
    problem,
    el(
      "div",
      { class: "actions" },
      button("Cancel", () => dialog.close(), { autofocus: true }),
      button("Delete", erase, { class: "danger" }),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
}
