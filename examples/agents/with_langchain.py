"""codegrep as a tool of a LangChain agent. Usage: with_langchain.py MODEL TASK"""

import sys

import codegrep
from langchain.agents import create_agent


def find_code(query: str) -> str:
    """Finds the places in the repository that an issue is about. Give it the whole issue."""
    return codegrep.find(query, repo=".").text


agent = create_agent(sys.argv[1], tools=[find_code])
print(agent.invoke({"messages": [{"role": "user", "content": sys.argv[2]}]})["messages"][-1].text)
