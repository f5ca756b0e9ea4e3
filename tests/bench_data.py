"""Tiny data sets in the public formats, for the benchmarks' tests."""

import json

SESSIONS = [
    (
        "1:56 pm on 8 May, 2023",
        [
            ("Ines", "Hi Tom!"),
            ("Tom", "I adopted a greyhound called Biscuit last week."),
            ("Ines", "Ha, nice!"),
            ("Ines", "I work as a glassblower in Porto."),
        ],
    ),
    (
        "9:05 am on 2 June, 2023",
        [("Tom", "I am allergic to sesame."), ("Ines", "My sister Marta plays the cello."), ("Tom", "Ok, thanks!")],
    ),
]
QUESTIONS = [
    {"question": "What is Tom's greyhound called?", "answer": "Biscuit", "evidence": ["D1:2"], "category": 4},
    {"question": "In which year did Tom adopt a dog?", "answer": 2023, "evidence": ["D1:2"], "category": 2},
    {
        "question": "What is Ines's work, and what does her sister play?",
        "answer": "glassblower, cello",
        "evidence": ["D1:4; D2:2", "D9:9"],
        "category": 1,
    },
    {"question": "What is Ines allergic to?", "adversarial_answer": "sesame", "evidence": ["D2:1"], "category": 5},
]


def locomo(sessions=SESSIONS, questions=QUESTIONS):
    conversation = {"speaker_a": "Ines", "speaker_b": "Tom"}
    for number, (time, turns) in enumerate(sessions, 1):
        conversation[f"session_{number}_date_time"] = time
        conversation[f"session_{number}"] = [
            {"speaker": speaker, "dia_id": f"D{number}:{place}", "text": text}
            for place, (speaker, text) in enumerate(turns, 1)
        ]
    return [{"sample_id": "pair 1", "conversation": conversation, "qa": questions}]


def longmemeval():
    later = [
        {"role": "user", "content": "I graduated in marine biology.", "has_answer": True},
        {"role": "assistant", "content": "Congratulations on your degree."},
    ]
    sample = {
        "question_id": "q1",
        "question_type": "single-session-user",
        "question": "What did I graduate in?",
        "answer": "marine biology",
        "question_date": "2023/05/30 (Tue) 23:40",
        "haystack_dates": ["2023/05/22 (Mon) 10:00", "2023/05/20 (Sat) 02:21"],
        "haystack_sessions": [later, [{"role": "user", "content": "I own a blue kayak."}]],
    }
    return [sample, sample | {"question_id": "q2_abs", "question": "What is my hamster called?", "answer": "Unsaid."}]


def saved(path, value):
    path.write_text(json.dumps(value), "utf-8")
    return path


def saved_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
    return path
