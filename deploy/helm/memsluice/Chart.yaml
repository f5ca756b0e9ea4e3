apiVersion: v2
name: memsluice
description: Long-term memory for LLM agents, on your own Kafka, Redis and OpenSearch
type: application
version: 0.1.0
appVersion: 0.1.0
