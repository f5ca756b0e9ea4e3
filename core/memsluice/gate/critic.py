"""The critic: routes batches of turns, at most once each, over durable state."""

from collections import defaultdict
from collections.abc import Sequence

from memsluice.domain.arrivals import Arrival, conflicts
from memsluice.domain.gate_state import GateState, SentencesByText
from memsluice.domain.identity import Subject
from memsluice.gate.policy import decide, notes_of
from memsluice.gate.tails import TailReader, advance
from memsluice.gate.utility import Assessment, UtilityJudge, Utterance
from memsluice.models.embedder import Embedder
from memsluice.settings import Settings
from memsluice.stores.admission import Admission
from memsluice.stores.index import Index, Where, retry_on_conflict
from memsluice.stores.state import Routed, SkippedTurn, StateStore, StateTransaction
from memsluice.support import metrics
from memsluice.support.clock import microseconds
from memsluice.text.sentences import split_sentences
from memsluice_schemas.messages import ConstructJob, Sentence
from memsluice_schemas.turns import Decision, Turn

_REBUILD_TURNS = 200


class Critic:
    def __init__(
        self,
        index: Index,
        states: StateStore,
        admission: Admission,
        embedder: Embedder,
        utility: UtilityJudge,
        settings: Settings,
    ) -> None:
        self._index = index
        self._states = states
        self._admission = admission
        self._embedder = embedder
        self._utility = utility
        self._settings = settings

    @retry_on_conflict
    def route(self, arrivals: Sequence[Arrival], read: SentencesByText | None = None) -> list[ConstructJob]:
        """A job for each turn that is neither stored already nor erased. A redelivery gets its first decision.

        `read` is what `Critic.read` gave for them, if the caller has read ahead.
        """
        distinct: dict[tuple[Subject, str], Arrival] = {}
        for arrival in arrivals:
            distinct.setdefault((arrival.subject, _delivery(arrival)), arrival)
        deliveries = defaultdict(list)
        for subject, delivery in distinct:
            deliveries[subject].append(delivery)
        # State is loaded before the markers are read. An erasure then either shows here or fails the commit.
        transactions = {transaction.subject: transaction for transaction in self._states.load(deliveries)}

        firsts = list(distinct.values())
        new, jobs = defaultdict(list), []
        for arrival, stored in zip(firsts, self._admission.standing(firsts), strict=True):
            if stored is None:
                new[arrival.subject].append(arrival)
            elif conflicts(stored, arrival):
                # Construction owns the turn, and reports that its id is taken.
                jobs.append(_job(arrival, Routed(decision=Decision(route="ignore"), sequence=0, before=()), ()))

        sentences = read or self.read([arrival for own in new.values() for arrival in own])
        for subject, own in new.items():
            jobs += self._route_subject(transactions[subject], own, sentences)
        if changed := [transaction for transaction in transactions.values() if transaction.newly_routed]:
            self._states.commit(changed)
        for transaction in changed:
            for routed in transaction.newly_routed.values():
                _measure(routed.decision)
        return jobs

    def read(self, arrivals: Sequence[Arrival]) -> SentencesByText:
        """Each text's embedded sentences, which travel on in the job so that nothing embeds them again."""
        spans = {
            arrival.turn.text: split_sentences(arrival.turn.text) for arrival in arrivals if _is_gated(arrival.turn)
        }
        vectors = iter(self._embedder.base.encode([text[start:end] for text in spans for start, end in spans[text]]))
        return {
            text: tuple(Sentence(start=start, end=end, vector=next(vectors)) for start, end in spans[text])
            for text in spans
        }

    def _route_subject(
        self, transaction: StateTransaction, arrivals: list[Arrival], sentences: SentencesByText
    ) -> list[ConstructJob]:
        state = transaction.state = transaction.state or self._rebuild(transaction.subject)
        tails = TailReader(state.summary)
        utterances = []
        for turn in (arrival.turn for arrival in arrivals):
            if _is_gated(turn):
                utterances.append(Utterance(turn.text, sentences[turn.text], tails.before(turn), turn.speaker))
            tails.hear(turn)
        assessments = iter(self._utility.assess(utterances) if utterances else ())

        jobs = []
        for arrival in arrivals:
            assessment = next(assessments) if _is_gated(arrival.turn) else None
            routed = transaction.routed.get(_delivery(arrival)) or self._decide(transaction, state, arrival, assessment)
            jobs.append(_job(arrival, routed, assessment.sentences if assessment else ()))
        return jobs

    def _decide(
        self, transaction: StateTransaction, state: GateState, arrival: Arrival, assessment: Assessment | None
    ) -> Routed:
        turn = arrival.turn
        decision = decide(turn, assessment, state, self._settings) if assessment else _ungated(turn)
        if decision.route == "skip" and assessment:
            longest = max(assessment.sentences, key=lambda sentence: sentence.end - sentence.start)
            transaction.new_skipped.append(SkippedTurn(key=arrival.key, vector=longest.vector or b""))
        # Following the clock, it keeps rising even if the state is lost.
        state.summary.sequence = max(state.summary.sequence + 1, microseconds(arrival.received_at))
        before = advance(state.summary, turn, arrival.key, decision.route)
        routed = Routed(decision=decision, sequence=state.summary.sequence, before=before)
        transaction.newly_routed[_delivery(arrival)] = routed
        return routed

    def _rebuild(self, subject: Subject) -> GateState:
        """The state of a subject that is new, was idle past expiry, or whose Redis was emptied."""
        state = GateState()
        for entry in reversed(self._index.page(subject, Where(), _REBUILD_TURNS, newest_first=True)):
            state.summary.sequence = max(state.summary.sequence, entry.sequence)
            state.summary.gated_turns += entry.decision.utility is not None
            advance(state.summary, entry, entry.key, entry.decision.route)
            if entry.decision.route in ("construct", "evolve"):
                for note in notes_of(entry.text, self._embedder.base_sentences(entry), entry.speaker):
                    state.add_note(note)
        return state


def _delivery(arrival: Arrival) -> str:
    return arrival.key + arrival.content_hash


def _is_gated(turn: Turn) -> bool:
    return turn.role == "user" and bool(turn.text.strip())


def _ungated(turn: Turn) -> Decision:
    if turn.role == "assistant" and turn.text.strip():
        return Decision(route="reply")
    return Decision(route="ignore", override="never" if turn.remember == "never" else None)


def _job(arrival: Arrival, routed: Routed, sentences: tuple[Sentence, ...]) -> ConstructJob:
    if routed.decision.route == "skip":
        sentences = tuple(sentence.model_copy(update={"vector": None}) for sentence in sentences)
    return ConstructJob.model_construct(
        turn=arrival.turn, received_at=arrival.received_at, sentences=sentences, **dict(routed)
    )


def _measure(decision: Decision) -> None:
    metrics.TURNS.labels(decision.route).inc()
    if decision.override:
        metrics.OVERRIDES.labels(decision.override).inc()
    scores = ((metrics.RPE, decision.rpe), (metrics.UTILITY, decision.utility), (metrics.SURPRISE, decision.surprise))
    for histogram, score in scores:
        if score is not None:
            histogram.observe(score)
