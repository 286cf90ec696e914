"""A chat model that runs on this machine and needs no key."""

from surefoot.model.local.chat import DEFAULT_SOURCE, LocalModel

__all__ = ["DEFAULT_SOURCE", "LocalModel"]
