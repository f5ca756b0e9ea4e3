"""The wire contract of memsluice: what travels on Kafka and over HTTP."""
