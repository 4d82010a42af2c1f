"""Races between fastrec and its peers, for `fastrec bench` and the project's own benchmarks.

A peer's library is imported only when that peer runs.
"""
