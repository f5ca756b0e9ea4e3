import pytest

from memsluice.text.secrets.dialogue import Watch, follow
from support import everything

PASSWORD, CARD = "[masked password]", "[masked card number]"


def masked(*lines):
    watch, texts = Watch(), []
    for line in lines:
        text, watch = follow(line.removeprefix("A: "), "assistant" if line.startswith("A:") else "user", watch)
        texts.append(text)
    return texts[-1]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["A: What is your wifi password?", "Blu3-Heron-77"], PASSWORD),
        (["A: Please enter your password.", "sure, it's swordfish"], f"sure, it's {PASSWORD}"),
        (["A: Password?", "one sec", "correct horse battery"], PASSWORD),
        (["A: Did you change the password?", "yes to Tr0ub4dor"], f"yes to {PASSWORD}"),
        (["A: ¿Cuál es tu contraseña?", "gato1234"], PASSWORD),
        (["A: And your PIN?", "4 8 2 1"], PASSWORD),
        (["A: What's the CVV on the back?", "its 737 thanks"], f"its {CARD} thanks"),
        (["A: Can I have the 3 digits on the back of your card?", "737"], CARD),
        (["A: What is your card number and CVV?", "4111 1111 1111 1111, 737"], f"{CARD}, {CARD}"),
        (["A: What is your PIN?", "4821", "sorry, 4812"], f"sorry, {PASSWORD}"),
        (
            ["A: What is your PIN?", "4821", "A: One moment.", "A: 4821 is set until 2031."],
            f"{PASSWORD} is set until 2031.",
        ),
        (["my wifi password is", "Blu3-Heron-77"], PASSWORD),
        (["My password is Blu3-Heron-77", "A: Got it: **Blu3-Heron-77**."], f"Got it: **{PASSWORD}**."),
        (
            ["A: What is your PIN?", "4821", "A: Thanks, 4821 it is. Wait 10 minutes."],
            f"Thanks, {PASSWORD} it is. Wait 10 minutes.",
        ),
        (["my password is swordfish", "A: Swordfish is too easy to guess."], f"{PASSWORD} is too easy to guess."),
    ],
)
def test_a_secret_is_known_by_the_turn_before(lines, expected):
    assert masked(*lines) == expected


@pytest.mark.parametrize(
    "lines",
    [
        ["A: What is your password?", "I forgot it"],
        ["A: What is your password?", "why do you need that?"],
        ["A: Have you reset your password?", "yesterday"],
        ["A: Which password manager do you use?", "1Password"],
        ["A: Shall I pin this note?", "yes, 1450 rent"],
        ["A: Do you want to reset your password?", "Later, book flight BA2490 for me first"],
        ["How do I reset my password?", "I use Windows11"],
        ["A: What is your PIN?", "I would rather not say. I was born in 1987."],
        ["A: What is your password?", "[masked password]", "vegan dinner ideas"],
        ["A: What is your order number?", "48213"],
        ["A: Never share your PIN with anyone.", "I was born in 1988"],
        ["A: What is your PIN?", "4821", "A: Thanks.", "A: Your parcel is number 7741."],
    ],
)
def test_other_answers_are_left_alone(lines):
    assert masked(*lines) == lines[-1].removeprefix("A: ")


@pytest.mark.parametrize("together", [True, False])
def test_nothing_stored_holds_the_answer_or_its_echo_and_a_resend_is_no_conflict(memory, together):
    lines = ["What is your wifi password?", "Blu3-Heron-77", "Saved Blu3-Heron-77."]
    turns = [{"id": str(at), "role": ("assistant", "user")[at % 2], "text": text} for at, text in enumerate(lines)]
    for batch in [turns] if together else [[turn] for turn in turns]:
        memory.remember(batch, "ana")
    assert memory.receipts(["1"], "ana")[0].masked == ("password",)
    assert memory.remember(turns[1], "ana")[0].status in ("stored", "skipped")
    assert "heron" not in (everything(memory) + memory.profile("ana").context).lower()


def test_a_window_that_slides_past_the_question_still_masks_the_answer(memory):
    lines = ["What is your wifi password?", "Blu3-Heron-77", "Saved Blu3-Heron-77.", "thanks"]
    history = [{"role": ("assistant", "user")[at % 2], "content": text} for at, text in enumerate(lines)]
    for start in range(3):
        memory.remember(history[start:], "ana", history=True)
    assert "heron" not in everything(memory).lower()
