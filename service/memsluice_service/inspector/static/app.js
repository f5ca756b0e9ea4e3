// The frame: users, tabs and the API key. The address's fragment says what is shown.

import { apiKey, get } from "./api.js";
import { el, empty, href, paged, show } from "./dom.js";
import { memoriesView } from "./memories.js";
import { recallView } from "./recall.js";
import { routingView } from "./routing.js";

const USERS_A_PAGE = 50;
const TABS = new Map([
  ["routing", { label: "Routing", build: routingView }],
  ["memories", { label: "Memories", build: memoriesView }],
  ["recall", { label: "Recall", build: recallView }],
]);

const byId = (id) => document.getElementById(id);
let shown = null;

function currentPlace() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const tab = TABS.has(fields.get("tab")) ? fields.get("tab") : "routing";
  return { ...Object.fromEntries(fields), tab };
}

function navigate() {
  const place = currentPlace();
  const { user, tab } = place;
  markUser();
  if (!user) {
    shown = null;
    show(byId("title"), "Inspector");
    show(byId("tabs"));
    show(byId("view"), empty("Pick a user", "See how their turns were routed, what was kept, and what recall finds."));
    return;
  }
  if (shown?.user !== user) {
    show(byId("title"), user);
    const link = ([name, { label }]) => el("a", { href: href({ user, tab: name }), "data-tab": name }, label);
    show(byId("tabs"), [...TABS].map(link));
  }
  if (shown?.user !== user || shown.tab !== tab) {
    shown = { user, tab, view: TABS.get(tab).build(user) };
    show(byId("view"), shown.view.node);
  }
  for (const link of byId("tabs").children) link.ariaCurrent = link.dataset.tab === tab ? "page" : null;
  shown.view.visit?.(place);
}

function markUser() {
  const { user } = currentPlace();
  for (const link of byId("users").querySelectorAll("a")) link.ariaCurrent = link.textContent === user ? "true" : null;
}

function drawUsers(users, pager) {
  if (users.length === 0) {
    return el("p", { class: "muted" }, "No users yet. Add some with ", el("code", {}, "memsluice ingest"), ".");
  }
  const current = currentPlace().user;
  const link = (user) =>
    el("a", { href: href({ user }), title: user, dir: "auto", "aria-current": user === current && "true" }, user);
  const sorted = users.toSorted((one, other) => one.localeCompare(other, undefined, { numeric: true }));
  return [el("ul", {}, sorted.map((user) => el("li", {}, link(user)))), pager];
}

/** Another key may be another tenant, so nothing that was loaded stays. */
function start() {
  shown = null;
  show(byId("key-button"), apiKey.get() ? "Forget the API key" : "Use an API key");
  const fetchPage = (cursor) => get("users", { cursor, limit: USERS_A_PAGE });
  paged(show(byId("users")), "users", fetchPage, drawUsers, ["Back", "Next"]);
  navigate();
}

function askForKey(problem) {
  if (problem || !byId("key-dialog").open) show(byId("key-problem"), problem);
  if (!byId("key-dialog").open) byId("key-dialog").showModal();
}

byId("key-form").addEventListener("submit", (event) => {
  event.preventDefault();
  const key = byId("key").value.trim();
  // A header can carry nothing else.
  if (!/^[ -~]+$/.test(key)) return askForKey("That is not a key: a key has only plain ASCII characters.");
  apiKey.set(key);
  byId("key-dialog").close();
  start();
});
byId("key-dialog").addEventListener("close", () => byId("key-form").reset());
byId("key-cancel").addEventListener("click", () => byId("key-dialog").close());
byId("key-button").addEventListener("click", () => {
  if (!apiKey.get()) return askForKey("");
  apiKey.drop();
  start();
});

byId("user-form").addEventListener("submit", (event) => {
  event.preventDefault();
  location.hash = href({ user: byId("user-id").value, tab: currentPlace().tab });
  event.target.reset();
});
byId("skip").addEventListener("click", () => byId("main").focus());

addEventListener("unauthorized", (event) => askForKey(event.detail));
addEventListener("hashchange", navigate);
start();
