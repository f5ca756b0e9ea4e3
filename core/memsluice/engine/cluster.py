"""Creates what a cluster needs. Both functions are safe to repeat, and say what they did."""

from contextlib import closing

from memsluice.ingest.kafka.admin import Admin
from memsluice.settings import Settings
from memsluice.stores.manifest import Manifests
from memsluice.stores.opensearch.connection import Connection
from memsluice.stores.opensearch.index import OpenSearchIndex
from memsluice.stores.opensearch.key_value import OpenSearchKeyValueStore
from memsluice.stores.opensearch.mapping import create_indexes

_DEFAULT_WIDTH = 384


def init_indexes(settings: Settings) -> dict[str, str]:
    with closing(Connection(settings)) as connection:
        outcomes = create_indexes(connection, settings)
        # This fails by name, now rather than at the first turn, if the k-NN plugin is missing.
        OpenSearchIndex(connection, settings).allow_vectors({_DEFAULT_WIDTH})
        Manifests(OpenSearchKeyValueStore(connection, settings), settings).require_readable()
    return outcomes


def init_cluster(settings: Settings) -> dict[str, str]:
    with closing(Admin(settings)) as admin:
        return init_indexes(settings) | admin.create_topics()
