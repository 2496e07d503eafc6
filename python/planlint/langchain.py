"""Middleware that guards the tools of a LangChain agent.

agent = create_agent(model, middleware=[ShellToolMiddleware("."), PlanlintMiddleware()])
"""

from __future__ import annotations

import asyncio
import threading
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from langchain.agents.middleware import AgentMiddleware, ToolCallRequest
from langchain_core.messages import HumanMessage, ToolMessage
from langgraph.config import get_config
from langgraph.types import Command, interrupt

from ._checker import Checker
from ._process import Options
from ._report import Report, beside, refusal
from ._session import Session
from ._threads import in_thread

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._session import Approve

Answer = ToolMessage | Command[Any]

# Where `ShellToolMiddleware` keeps its shell. A checkpoint leaves that out.
_SHELL = "shell_session_resources"
_MOST_CONVERSATIONS = 64
_LOST = (
    "planlint: the shell was replaced while this command waited, and its directory and variables are gone, so no "
    "part of the command ran. Set them again, and then send it again."
)
_CHANGED = "planlint: what this would run has changed since it was approved, so no part of it ran. Send it again."


@dataclass
class _Conversation:
    shell: object
    session: Session
    # Parallel calls share one shell, so each must be checked after the one before has run.
    turn: threading.Lock = field(default_factory=threading.Lock)
    shown: dict[str | None, str] = field(default_factory=dict)
    is_lost: bool = False


class PlanlintMiddleware(AgentMiddleware[Any, Any]):
    """Checks every tool call, and repairs those of a shell tool whose argument is `command`.

    The tool of `ShellToolMiddleware` is known to keep one shell. A tool of your own that is named in `shell_tools` is
    taken to start a new one for each call, unless `executor` says otherwise.

    A call that needs approval interrupts the graph, with the request and decisions of `HumanInTheLoopMiddleware`.
    With `approve`, that is called instead.
    """

    def __init__(
        self,
        *,
        shell_tools: tuple[str, ...] = ("shell", "bash", "terminal"),
        approve: Approve | None = None,
        **options: Unpack[Options],
    ) -> None:
        super().__init__()
        self._shell_tools, self._approve, self._options = shell_tools, approve, options
        self._checker = Checker(**options)
        self._lock = threading.Lock()
        self._conversations: OrderedDict[object, _Conversation] = OrderedDict()

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Answer]) -> Answer:
        if not self._is_shell(request):
            return self._refuse_other(request) or handler(request)
        conversation = self._conversation(request)
        with conversation.turn:
            cleared = self._before(conversation, request)
            if isinstance(cleared, ToolMessage):
                return cleared
            return _after(conversation, cleared[1], handler(cleared[0]))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Answer]]
    ) -> Answer:
        if not self._is_shell(request):
            return await in_thread(lambda: self._refuse_other(request)) or await handler(request)
        conversation = await in_thread(lambda: self._conversation(request))
        while not conversation.turn.acquire(blocking=False):
            await asyncio.sleep(0.01)
        try:
            cleared = await in_thread(lambda: self._before(conversation, request))
            if isinstance(cleared, ToolMessage):
                return cleared
            answer = await handler(cleared[0])
            return await in_thread(lambda: _after(conversation, cleared[1], answer))
        finally:
            conversation.turn.release()

    def after_agent(self, state: Any, runtime: Any) -> None:
        """Lets go of the run's shell, so that it ends."""
        with self._lock:
            self._conversations.pop((_name(state), True), None)

    def _is_shell(self, request: ToolCallRequest) -> bool:
        call = request.tool_call
        is_named = call["name"] in self._shell_tools and isinstance(call["args"].get("command"), str)
        # With more, such as a directory, the command alone does not show what the call does.
        return (is_named and call["args"].keys() <= {"command", "description", "timeout"}) or _keeps_shell(request)

    def _conversation(self, request: ToolCallRequest) -> _Conversation:
        keeps_shell = _keeps_shell(request)
        shell = request.state.get(_SHELL) if keeps_shell else None
        key = _name(request.state), keeps_shell
        with self._lock:
            found = self._conversations.pop(key, None)
            if found is None or (shell is not None and shell is not found.shell):
                options: Options = {"executor": "persistent" if keeps_shell else "stateless"}
                options.update(self._options)
                # The shell may be in a container, and has an environment of its own.
                found = _Conversation(shell, Session(local=False, **options))
                found.is_lost = keeps_shell and shell is None and _has_run(request)
            self._conversations[key] = found
            if len(self._conversations) > _MOST_CONVERSATIONS:
                self._conversations.popitem(last=False)
            return found

    def _before(
        self, conversation: _Conversation, request: ToolCallRequest
    ) -> ToolMessage | tuple[ToolCallRequest, Report | None]:
        call, session = request.tool_call, conversation.session
        if conversation.is_lost:
            conversation.is_lost = False
            return _refused(request, _LOST)
        if _keeps_shell(request):
            # After an interrupt, LangChain would start a new shell, somewhere other than where the model left it.
            if conversation.shell is None:
                session.reset()
            else:
                request = request.override(state={**request.state, _SHELL: conversation.shell})
            if call["args"].get("command") is None:
                if call["args"].get("restart"):
                    session.reset()
                return request, None
        report = session.check_commands([call["args"]["command"]])
        repaired = {**call["args"], "command": "\n".join(report.commands)}
        if report.verdict == "ask":
            shown = conversation.shown.setdefault(call["id"], report.question)
            told = self._ask(request, report, repaired)
            del conversation.shown[call["id"]]
            told = told or (_CHANGED if shown != report.question else "")
            (session.decline if told else session.approve)(report)
            if told:
                return _refused(request, told)
        elif not report.may_run:
            return _refused(request, refusal(report))
        return request.override(tool_call={**call, "args": repaired}), report

    def _refuse_other(self, request: ToolCallRequest) -> ToolMessage | None:
        call = request.tool_call
        report = self._checker.check({"type": "tool_use", "name": call["name"], "input": call["args"]})
        # Only the tool knows how a repair would go into its arguments, so that is left to the model.
        if report.verdict == "ask" and not any(it.fix and it.fix.applied for it in report.findings):
            told = self._ask(request, report, call["args"])
        else:
            told = report.feedback
        return _refused(request, told) if told else None

    def _ask(self, request: ToolCallRequest, report: Report, arguments: dict[str, Any]) -> str:
        """Empty if it is approved, and otherwise what to tell the model."""
        declined, name = refusal(report, was_asked=True), request.tool_call["name"]
        if self._approve is not None:
            return "" if self._approve(report) is True else declined
        answer = interrupt(
            {
                "action_requests": [{"name": name, "args": arguments, "description": report.question}],
                "review_configs": [{"action_name": name, "allowed_decisions": ["approve", "reject"]}],
            }
        )
        [decision] = answer["decisions"]
        return "" if decision["type"] == "approve" else beside(declined, decision.get("message", ""))


def _keeps_shell(request: ToolCallRequest) -> bool:
    return request.tool is not None and {"command", "restart"} <= request.tool.args.keys()


def _name(state: Any) -> object:
    """Names the conversation. With no checkpointer there may be no thread."""
    return get_config().get("configurable", {}).get("thread_id") or state["messages"][0].id


def _has_run(request: ToolCallRequest) -> bool:
    """Whether the model may count on something that it did in this run's shell."""
    for message in reversed(request.state["messages"]):
        if isinstance(message, HumanMessage) or message.content == _LOST:
            break
        if isinstance(message, ToolMessage) and message.name == request.tool_call["name"] and message.artifact:
            return True
    return False


def _refused(request: ToolCallRequest, text: str) -> ToolMessage:
    return ToolMessage(text, tool_call_id=request.tool_call["id"], name=request.tool_call["name"], status="error")


def _after(conversation: _Conversation, report: Report | None, answer: Answer) -> Answer:
    if report is None or not isinstance(answer, ToolMessage):
        return answer
    details = answer.artifact if isinstance(answer.artifact, dict) else {}
    if details.get("timed_out") and conversation.shell is not None:
        # LangChain has replaced the shell.
        conversation.session.reset()
    elif isinstance(details.get("exit_code"), int):
        conversation.session.record(report, details["exit_code"])
    elif answer.status == "error":
        conversation.session.record(report, 1)
    if not report.notice:
        return answer
    if isinstance(answer.content, str):
        return answer.model_copy(update={"content": beside(answer.content, report.notice)})
    return answer.model_copy(update={"content": [*answer.content, {"type": "text", "text": report.notice}]})
