"""Compiled kernels: buffers in, buffers out. No files, sockets or settings."""
