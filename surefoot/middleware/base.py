"""Write a model wrapper once, for `invoke` and `ainvoke`."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.agents.middleware.types import ModelCallResult

from surefoot.concurrency import run_awaiting, run_blocking

In = TypeVar("In")
Out = TypeVar("Out")

Request = ModelRequest[Any]
Response = ModelResponse[Any]
Handler = Callable[[Request], Awaitable[Response]]
State = dict[str, Any]


class DualMiddleware(AgentMiddleware[Any, Any, Any], ABC):
    @abstractmethod
    async def around_model(self, request: Request, handler: Handler) -> ModelCallResult[Any]: ...

    def wrap_model_call(
        self, request: Request, handler: Callable[[Request], Response]
    ) -> ModelCallResult[Any]:
        return run_blocking(self.around_model(request, awaitable(handler)))

    async def awrap_model_call(self, request: Request, handler: Handler) -> ModelCallResult[Any]:
        return await run_awaiting(self.around_model(request, handler))


def awaitable(handler: Callable[[In], Out]) -> Callable[[In], Awaitable[Out]]:
    async def blocking(request: In) -> Out:
        return handler(request)

    return blocking
