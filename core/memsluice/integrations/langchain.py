"""A retriever and tools for LangChain and LangGraph. Their async forms run the sync ones on a thread."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, Literal

from memsluice.errors import MemsluiceError, Misconfigured
from memsluice.integrations.toolkit import Toolkit, happened, require_searched, speaker_of
from memsluice.sdk.asynchronous import AsyncBaseMemory
from memsluice.sdk.memory import BaseMemory
from memsluice_schemas.recall import Filters, Item, Result

try:
    from langchain_core.documents import Document
    from langchain_core.retrievers import BaseRetriever
    from langchain_core.runnables import RunnableConfig, ensure_config
    from langchain_core.runnables.config import run_in_executor
    from langchain_core.tools import BaseTool, StructuredTool, ToolException, create_schema_from_function
except ImportError as error:
    raise ImportError("the LangChain integration needs langchain-core: install memsluice[langchain]") from error

AnyMemory = BaseMemory | AsyncBaseMemory
ToolName = Literal["remember", "recall", "profile", "forget"]

_TOOLS: dict[ToolName, Callable[..., str]] = {
    "remember": Toolkit.remember,
    "recall": Toolkit.recall,
    "profile": Toolkit.profile,
    "forget": Toolkit.forget,
}


class MemoryRetriever(BaseRetriever):
    """A document for each recalled item, best first. Without `user_id`, each run's config names the user."""

    model_config = {"extra": "forbid"}  # noqa: RUF012

    memory: AnyMemory
    user_id: str | None = None
    max_tokens: int = 1000
    min_confidence: float = 0.0
    filters: Filters | None = None

    # LangChain hands a retriever's hooks no config, so the user is read from it here.
    def invoke(self, input: str, config: RunnableConfig | None = None, **kwargs: Any) -> list[Document]:
        return super().invoke(input, config, user_id=_user(self.user_id, config), **kwargs)

    async def ainvoke(self, input: str, config: RunnableConfig | None = None, **kwargs: Any) -> list[Document]:
        return await super().ainvoke(input, config, user_id=_user(self.user_id, config), **kwargs)

    def _get_relevant_documents(self, query: str, *, run_manager: Any, **options: Any) -> list[Document]:
        given: dict[str, Any] = {name: options[name] for name in ("now", "as_of") if name in options}
        result = _sync(self.memory).recall(
            query, options["user_id"], max_tokens=self.max_tokens, filters=self.filters, **given
        )
        items = result.items if result.confidence >= self.min_confidence else ()
        require_searched(result, found=bool(items))
        return [_document(item, result) for item in items]

    async def _aget_relevant_documents(self, query: str, *, run_manager: Any, **options: Any) -> list[Document]:
        return await run_in_executor(None, self._get_relevant_documents, query, run_manager=run_manager, **options)


def memory_tools(
    memory: AnyMemory,
    user_id: str | None = None,
    *,
    max_tokens: int = 1000,
    only: Sequence[ToolName] = tuple(_TOOLS),
) -> list[BaseTool]:
    """remember, recall, profile and forget. Without `user_id`, each run's config names the user."""
    if not set(only) <= _TOOLS.keys():
        raise Misconfigured(f"only: give a list of tools out of {', '.join(_TOOLS)}")
    return [_tool(name, lambda config: Toolkit(_sync(memory), _user(user_id, config), max_tokens)) for name in only]


def _tool(name: ToolName, toolkit_for: Callable[[RunnableConfig], Toolkit]) -> BaseTool:
    method = _TOOLS[name]

    def run(config: RunnableConfig, **arguments: Any) -> str:
        # A missing user is the program's mistake, so it stops the run. The model is told of any other.
        toolkit = toolkit_for(config)
        try:
            return method(toolkit, **arguments)
        except MemsluiceError as error:
            raise ToolException(f"Error: {error}") from error

    return StructuredTool(
        name=name,
        description=inspect.getdoc(method) or "",
        args_schema=create_schema_from_function(name, method),
        func=run,
        handle_tool_error=True,
    )


def _user(bound: str | None, config: RunnableConfig | None) -> str:
    user_id: str | None = ensure_config(config).get("configurable", {}).get("user_id") if bound is None else bound
    if user_id is None:
        raise Misconfigured('say whose memory: pass user_id, or run with {"configurable": {"user_id": ...}}')
    return user_id


def _sync(memory: AnyMemory) -> BaseMemory:
    return memory.sync if isinstance(memory, AsyncBaseMemory) else memory


def _document(item: Item, result: Result) -> Document:
    # Most chains show a model only the content, so that has to say when it was said and whether it still holds.
    notes = [f"{speaker_of(item)}, {item.time:%Y-%m-%d}"]
    notes += [f"happened {happened(item)}"] if item.happened else []
    notes += ["superseded"] if item.status == "superseded" else []
    metadata = item.model_dump(mode="json", exclude={"explanation"})
    metadata |= {"confidence": result.confidence, "degraded": list(result.degraded)}
    return Document(f"[{'; '.join(notes)}] {item.text}", metadata=metadata)
