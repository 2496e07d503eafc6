"""LangChain with a guarded shell. The model is scripted, so this needs no key and no network."""

import tempfile
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, ShellToolMiddleware
from langchain_core.language_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from planlint.langchain import PlanlintMiddleware


class ScriptedModel(FakeMessagesListChatModel):
    def bind_tools(self, *_: Any, **__: Any) -> "ScriptedModel":
        return self


def scripted_model(calls: list[dict[str, Any]], tool: str = "shell") -> ScriptedModel:
    turns = [AIMessage("", tool_calls=[{"name": tool, "args": it, "id": f"call{n}"}]) for n, it in enumerate(calls)]
    return ScriptedModel(responses=[*turns, AIMessage("Done.")])


if __name__ == "__main__":
    model = scripted_model([{"command": "$ touch notes && ls"}, {"command": "git push --force origin main"}])
    with tempfile.TemporaryDirectory() as folder:
        middleware: list[AgentMiddleware[Any, Any]] = [ShellToolMiddleware(folder), PlanlintMiddleware()]
        agent = create_agent(model, middleware=middleware, checkpointer=InMemorySaver())
        thread: RunnableConfig = {"configurable": {"thread_id": "1"}}
        state = agent.invoke({"messages": [{"role": "user", "content": "Start a project."}]}, thread)
        while "__interrupt__" in state:
            print(state["__interrupt__"][0].value["action_requests"][0]["description"], end="\n\n")
            state = agent.invoke(Command(resume={"decisions": [{"type": "reject"}]}), thread)
    print(*(message.content for message in state["messages"] if message.type == "tool"), sep="\n\n")
