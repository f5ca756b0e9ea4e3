"""Wires the stages to their stores and models. Each part is built when it is first needed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING

from memsluice.construct.embedding import Embedder
from memsluice.dead_letters import DeadLetters
from memsluice.erase.admission import Admission
from memsluice.erase.markers import Markers
from memsluice.errors import Misconfigured
from memsluice.guard import Attempts, LocalAttempts
from memsluice.manifest import Manifests
from memsluice.models.llm import LanguageModel, load_llm
from memsluice.settings import Settings
from memsluice.stores.index import Index
from memsluice.stores.shelf import Shelf
from memsluice.stores.state import StateStore
from memsluice_schemas.messages import DeadLetter, Stage

if TYPE_CHECKING:
    from memsluice.backlog import Backlog
    from memsluice.construct.constructor import Constructor
    from memsluice.erase.editor import Editor
    from memsluice.erase.eraser import Eraser
    from memsluice.gate.critic import Critic
    from memsluice.recall.recaller import Recaller


@dataclass(eq=False)
class Runtime:
    settings: Settings
    index: Index
    shelf: Shelf
    states: StateStore
    attempts: Callable[[Stage], Attempts] = lambda stage: LocalAttempts()
    announce: Callable[[DeadLetter], None] = lambda letter: None
    """Tells others of a dead letter that background work has stored."""

    def __post_init__(self) -> None:
        self.embedder = Embedder(self.settings)
        self.manifests = Manifests(self.shelf, self.settings)
        self.markers = Markers(self.shelf)
        self.admission = Admission(self.index, self.states, self.markers)
        self.dead_letters = DeadLetters(self.index, self.shelf, self.markers)

    @cached_property
    def llm(self) -> LanguageModel | None:
        return load_llm(self.settings)

    @cached_property
    def critic(self) -> "Critic":
        from memsluice.gate.critic import Critic
        from memsluice.gate.utility import load_utility_judge

        utility = load_utility_judge(self.settings, self.llm)
        return Critic(self.index, self.states, self.admission, self.embedder, utility, self.settings)

    @cached_property
    def constructor(self) -> "Constructor":
        from memsluice.construct.constructor import Constructor

        return Constructor(self.index, self.admission, self.embedder, self.manifests, self.settings)

    @cached_property
    def backlog(self) -> "Backlog":
        from memsluice.backlog import Backlog
        from memsluice.construct.windows import Windows
        from memsluice.evolve.evolver import Evolver
        from memsluice.evolve.judge import load_judge

        windows = Windows(self.index, self.embedder, self.manifests, self.llm, self.settings)
        judge = load_judge(self.settings, self.llm)
        evolver = Evolver(self.index, self.embedder, self.manifests, judge, self.settings)
        return Backlog(self.index, self.manifests, windows, evolver, self.dead_letters, self.attempts, self.announce)

    @cached_property
    def eraser(self) -> "Eraser":
        from memsluice.erase.eraser import Eraser

        return Eraser(self.index, self.states, self.markers, self.dead_letters)

    @cached_property
    def editor(self) -> "Editor":
        from memsluice.erase.editor import Editor

        return Editor(self.index, self.eraser, self.embedder)

    @cached_property
    def recaller(self) -> "Recaller":
        from memsluice.recall.recaller import Recaller

        llm = self.llm if self.settings.query_parser == "llm" else None
        return Recaller(self.index, self.states, self.embedder, self.manifests, llm, self.settings)

    def close(self) -> None:
        self.states.close()
        self.index.close()


def embedded_runtime(settings: Settings) -> Runtime:
    from memsluice.stores.sqlite.database import Database
    from memsluice.stores.sqlite.index import SqliteIndex
    from memsluice.stores.sqlite.shelf import SqliteShelf
    from memsluice.stores.sqlite.state import SqliteStateStore

    database = Database(settings.data)
    return Runtime(settings, SqliteIndex(database), SqliteShelf(database), SqliteStateStore(database))


def require_cluster(settings: Settings) -> Settings:
    if not settings.opensearch_url:
        raise Misconfigured("this command works on the cluster: set MEMSLUICE_OPENSEARCH_URL")
    if not all(map(find_spec, ("aiokafka", "opensearchpy", "orjson", "redis"))):
        raise Misconfigured("the cluster's libraries are missing: install memsluice[cluster]")
    return settings


def cluster_runtime(settings: Settings) -> Runtime:
    """Connects lazily, so it can be built while the services are down."""
    require_cluster(settings)
    from memsluice.stores.opensearch.connection import Connection
    from memsluice.stores.opensearch.index import OpenSearchIndex
    from memsluice.stores.opensearch.shelf import OpenSearchShelf
    from memsluice.stores.redis import RedisAttempts, RedisStateStore

    connection = Connection(settings)
    return Runtime(
        settings,
        OpenSearchIndex(connection, settings),
        OpenSearchShelf(connection, settings),
        RedisStateStore(settings),
        attempts=lambda stage: RedisAttempts(settings, stage),
    )
