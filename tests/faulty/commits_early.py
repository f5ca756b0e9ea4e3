"""A worker with the commit order broken: each batch is committed at once, and processed only with the next."""

from memsluice_service.cli import main
from memsluice_workers.stage import StreamStage

handle, held = StreamStage.handle, []


def handle_late(stage, deliveries):
    if held:
        handle(stage, held.pop())
    held.append(deliveries)


StreamStage.handle = handle_late
main()
