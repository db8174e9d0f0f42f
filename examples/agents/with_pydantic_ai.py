"""codegrep as a tool of a Pydantic AI agent. Usage: with_pydantic_ai.py MODEL TASK"""

import sys

import codegrep
from pydantic_ai import Agent

agent = Agent(sys.argv[1])


@agent.tool_plain
async def find_code(query: str) -> str:
    """Finds the places in the repository that an issue is about. Give it the whole issue."""
    return (await codegrep.find_async(query, repo=".")).text


print(agent.run_sync(sys.argv[2]).output)
