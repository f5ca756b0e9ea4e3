"""Changes the store's embedding model in place."""

import time
from collections.abc import Callable

from memsluice.engine.runtime import Runtime
from memsluice.stores import labels
from memsluice.stores.index import Where, scan, scan_subjects
from memsluice.stores.manifest import RECHECK_SECONDS, Manifest
from memsluice.support.chunks import chunks

_AT_ONCE = 256


def reindex(runtime: Runtime, progress: Callable[[int, int], None] = lambda done, total: None) -> int:
    """Embed every entry with the configured encoder, and return how many needed it. It resumes if interrupted.

    Meanwhile readers on either model answer, with `dense` in `degraded`; writers on the old model stop.
    """
    index, encoder = runtime.index, runtime.settings.encoder
    runtime.embedder.search.encode(["a model that cannot load must fail before anything changes"])
    manifest = runtime.manifests.current()
    if manifest.encoder != encoder:
        runtime.manifests.replace(Manifest(encoder=encoder, previous_encoder=manifest.encoder))
        time.sleep(RECHECK_SECONDS)

    stale, done = Where(without=(labels.encoder(encoder),)), 0
    index.refresh()
    while left := index.count(None, stale):
        total = done + left
        for subject in scan_subjects(index, stale):
            for batch in chunks(scan(index, subject, stale), _AT_ONCE):
                # One that was changed meanwhile is not written, and is found again by the next pass.
                done += sum(entry is not None for entry in index.write(runtime.embedder.complete(batch)))
                progress(done, total)
        index.refresh()
    runtime.manifests.replace(Manifest(encoder=encoder))
    return done
