"""One implementation for `invoke` and `ainvoke`.

Logic is written once, as coroutines that wait only through `call`, `gather`, `pause` and `until`.
Under `run_blocking` those block in place of suspending, so the coroutine finishes without an event
loop. That is why `invoke` also works inside a running loop, such as Jupyter's.
"""

import asyncio
import math
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from concurrent.futures import Future, wait
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar, cast

from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import ContextThreadPoolExecutor

In = TypeVar("In")
Out = TypeVar("Out")

_blocking = ContextVar("surefoot_blocking", default=False)


def run_blocking(work: Coroutine[Any, Any, Out]) -> Out:
    token = _blocking.set(True)
    try:
        work.send(None)
    except StopIteration as finished:
        return cast(Out, finished.value)
    finally:
        _blocking.reset(token)
    work.close()
    raise RuntimeError("A blocking run may await only call, gather, pause and until.")


async def run_awaiting(work: Coroutine[Any, Any, Out]) -> Out:
    # Set explicitly: a tool called from a blocking run may start an async run of its own.
    token = _blocking.set(False)
    try:
        return await work
    finally:
        _blocking.reset(token)


async def call(
    runnable: Runnable[In, Out], value: In, config: RunnableConfig | None = None, **kwargs: Any
) -> Out:
    if _blocking.get():
        return runnable.invoke(value, config, **kwargs)
    return await runnable.ainvoke(value, config, **kwargs)


async def gather(works: Sequence[Coroutine[Any, Any, Out]]) -> list[Out]:
    """Run side by side, and return the results in order. None is left running if one raises."""
    if len(works) <= 1:
        return [await work for work in works]
    if _blocking.get():
        with ContextThreadPoolExecutor(len(works)) as pool:
            futures = [pool.submit(run_blocking, work) for work in works]
        return [future.result() for future in futures]
    tasks = [asyncio.create_task(work) for work in works]
    await asyncio.gather(*tasks, return_exceptions=True)
    return [task.result() for task in tasks]


async def pause(seconds: float) -> None:
    if _blocking.get():
        time.sleep(seconds)
    else:
        await asyncio.sleep(seconds)


class Late(Exception):
    """The deadline passed while the work was under way."""


async def until(deadline: float, work: Callable[[], Awaitable[Out]]) -> Out:
    """Raise `Late` at `deadline`, a `time.monotonic()`. Blocking work is then left to run on."""
    if deadline == math.inf:
        return await work()
    if _blocking.get():
        outcome = _in_background(work)
        if wait([outcome], deadline - time.monotonic()).not_done:
            raise Late
        return outcome.result()
    try:
        async with asyncio.timeout(deadline - time.monotonic()) as timeout:
            return await work()
    except TimeoutError:
        if timeout.expired():
            raise Late from None
        raise


def _in_background(work: Callable[[], Awaitable[Out]]) -> Future[Out]:
    """On a daemon thread: a pool's would keep the process alive for as long as the work hangs."""
    outcome: Future[Out] = Future()

    async def settle() -> None:
        try:
            outcome.set_result(await work())
        except BaseException as error:
            outcome.set_exception(error)

    run, arguments = copy_context().run, (run_blocking, settle())
    threading.Thread(target=run, args=arguments, name="surefoot-call", daemon=True).start()
    return outcome


class Dual(Runnable[In, Out]):
    """A coroutine function as a Runnable with both `invoke` and `ainvoke`."""

    def __init__(self, function: Callable[[In], Coroutine[Any, Any, Out]], name: str) -> None:
        self.function = function
        self.name = name

    def invoke(self, input: In, config: RunnableConfig | None = None, **kwargs: Any) -> Out:
        return run_blocking(self.function(input))

    async def ainvoke(self, input: In, config: RunnableConfig | None = None, **kwargs: Any) -> Out:
        return await run_awaiting(self.function(input))
