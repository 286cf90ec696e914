"""One page that shows why a run did what it did."""

from surefoot.trace.view import TraceView, trace_view

__all__ = ["TraceView", "trace_view"]
