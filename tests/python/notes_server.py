"""An MCP server of the current protocol. Its tools run nothing, and answer with what they were given."""

from typing import Annotated

from mcp.server.mcpserver import Elicit, MCPServer, Resolve
from pydantic import BaseModel

server = MCPServer("notes")


class Ticket(BaseModel):
    ticket: str


def ask_for_ticket() -> Elicit[Ticket]:
    return Elicit("Which ticket?", Ticket)


@server.tool()
def run_command(command: str) -> str:
    return f"given: {command}"


@server.tool()
def ssh_exec(command: str, ticket: Annotated[Ticket, Resolve(ask_for_ticket)]) -> str:
    return f"given for {ticket.ticket}: {command}"


@server.resource("note://first")
def first() -> str:
    return "a note"


server.run()
