"""Trains a compact LLM extractor: a teacher labels windows, and a small chat model learns them with LoRA."""
