"""Seeded dialogue for many subjects: facts, changes to them, repeats, events, replies and noise."""

import random
from datetime import timedelta

from memsluice_schemas.turns import Turn
from support import day

# Both tenants use the same user ids.
TENANTS = ("north", "south")

CHANGING = {
    "I live in {}.": ("Ghent", "Turin", "Osaka", "Quito", "Perth", "Malmö", "Accra"),
    "My parking bay is {}.": ("C14", "F2", "A9", "D31", "B7"),
    "My favourite colour is {}.": ("green", "orange", "violet", "grey"),
    "I work as a {}.": ("nurse", "welder", "translator", "baker", "pilot"),
}
LASTING = (
    "I'm allergic to walnuts.", "I play the oboe.", "My sister is a vet.", "I keep a tortoise.", "I speak Basque.",
    "I collect old radios.", "I was born in 1988.", "I hate crowded trains.", "My son supports the local rugby club.",
)  # fmt: skip
EVENTS = ("I swam {} lengths today.", "I bought {} tulip bulbs yesterday.", "I cycled {} km this morning.")
NOISE = ("haha", "ok thanks", "one sec", "good morning!", "wow, really?", "brb", "nice one", "see you later")
REPLIES = ("Noted.", "That sounds lovely.", "Tell me more when you have a moment.")


def _message(rng):
    roll = rng.random()
    if roll < 0.35:
        return {"text": rng.choice(NOISE)}
    if roll < 0.5:
        return {"text": rng.choice(REPLIES), "role": "assistant"}
    if roll < 0.68:
        frame = rng.choice(list(CHANGING))
        return {"text": frame.format(rng.choice(CHANGING[frame]))}
    if roll < 0.82:
        return {"text": rng.choice(LASTING)}
    return {"text": rng.choice(EVENTS).format(rng.randint(2, 90))}


def workload(seed, turns, subjects):
    """(tenant, turn) in publishing order. A turn's id and metadata name its subject, so a crossing shows."""
    rng = random.Random(seed)
    owners = [(TENANTS[number % 2], f"user-{number // 2}") for number in range(subjects)]
    published = []
    for number in range(turns):
        tenant, user_id = rng.choice(owners)
        turn = Turn(
            user_id=user_id,
            id=f"{tenant}/{user_id}/{number}",
            session_id=f"dialogue-{number * 4 // turns}",
            time=day(0) + timedelta(minutes=20 * number),
            metadata={"owner": f"{tenant}/{user_id}"},
            **_message(rng),
        )
        published.append((tenant, turn))
    return published
