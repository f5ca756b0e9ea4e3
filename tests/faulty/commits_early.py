"""A worker with the commit order broken: each batch is committed at once, and processed only an hour later."""

from threading import Timer

from memsluice_service.cli import main
from memsluice_workers.stage import StreamStage

handle = StreamStage.handle


def handle_late(stage, deliveries):
    late = Timer(3600, handle, (stage, deliveries))
    late.daemon = True
    late.start()


StreamStage.handle = handle_late
main()
