"""The critic: routes batches of turns, at most once each, over durable state."""

from collections import defaultdict
from collections.abc import Sequence

from memsluice.domain.arrivals import Arrival, conflicts, masked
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
from memsluice.text.secrets.dialogue import Watch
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
            distinct.setdefault((arrival.subject, arrival.key + arrival.content_hash), arrival)
        deliveries = defaultdict(list)
        for arrival in distinct.values():
            deliveries[arrival.subject].append(_delivery(arrival))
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
        utterances, heard = [], []
        for arrival in arrivals:
            known, tail = transaction.routed.get(_delivery(arrival)), tails.before(arrival.turn)
            watch = known.watch if known else tail.watch if tail and self._settings.mask_secrets else Watch()
            turn = arrival.turn if watch == Watch() else masked(arrival.turn, watch)
            heard.append((_delivery(arrival), Arrival(turn, arrival.received_at), watch))
            if _is_gated(turn):
                own = sentences.get(turn.text) or self.read([heard[-1][1]])[turn.text]
                utterances.append(Utterance(turn.text, own, tail, turn.speaker))
            if not known:
                tails.hear(turn)
        assessments = iter(self._utility.assess(utterances) if utterances else ())

        jobs = []
        for delivery, arrival, watch in heard:
            assessment = next(assessments) if _is_gated(arrival.turn) else None
            if not (routed := transaction.routed.get(delivery)):
                routed = self._decide(transaction, state, arrival, assessment).model_copy(update={"watch": watch})
                transaction.newly_routed[delivery] = routed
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
        return Routed(decision=decision, sequence=state.summary.sequence, before=before)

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
    # A hash of its words would let anyone who reads the state test guesses at a PIN.
    return f"{arrival.key}{arrival.turn.role[0]}{len(arrival.turn.text)}"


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
        turn=arrival.turn,
        received_at=arrival.received_at,
        sentences=sentences,
        decision=routed.decision,
        sequence=routed.sequence,
        before=routed.before,
    )


def _measure(decision: Decision) -> None:
    metrics.TURNS.labels(decision.route).inc()
    if decision.override:
        metrics.OVERRIDES.labels(decision.override).inc()
    scores = ((metrics.RPE, decision.rpe), (metrics.UTILITY, decision.utility), (metrics.SURPRISE, decision.surprise))
    for histogram, score in scores:
        if score is not None:
            histogram.observe(score)
