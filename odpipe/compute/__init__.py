"""Threads, GPUs and queues."""
