// A receipt in words.

import { score } from "./dom.js";

const OVERRIDES = {
  warm_up: "Kept, and not evolved yet: a user's first turns evolve only when they correct something.",
  conflict: "Evolved whatever its RPE: it looks like a correction of something said before.",
  unsure: "Kept despite a low RPE: it may hold a fact, and the gate keeps what it is unsure of.",
  language: "Kept despite a low RPE: the gate does not know this language.",
  forced: "Kept despite a low RPE: the sender asked for it to be remembered.",
  never: "The sender asked for it never to be remembered, so its text was dropped.",
  gate_off: "Evolved because the gate is switched off.",
};

function byRoute({ route, rpe, low_threshold: low, high_threshold: high }) {
  if (route === "reply") return "An assistant's reply: stored whole, and never a fact about the user.";
  if (route === "ignore") return "System and tool messages are not stored.";
  if (rpe == null) return "It was not scored.";
  if (route === "skip") return `Skipped: RPE is under ${score(low)}. Recall can still find its words.`;
  if (route === "construct") return `Kept: RPE is between ${score(low)} and ${score(high)}.`;
  return `Evolved: RPE is ${score(high)} or more, so it is checked against older memories.`;
}

export function reason(receipt) {
  const sentences = [
    receipt.reason && `Read as ${receipt.reason}.`,
    OVERRIDES[receipt.override] ?? byRoute(receipt),
    receipt.repeat && "It restates a recent fact.",
    receipt.masked.length > 0 && `Masked: ${receipt.masked.join(", ")}.`,
    receipt.awaiting && `Awaiting ${receipt.awaiting}.`,
  ];
  return sentences.filter(Boolean).join(" ");
}
