from memsluice_service.cli import main

main()
