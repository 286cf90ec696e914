"""Run a thread that PostgreSQL checkpoints, and print its result: `worker.py JOB_AS_JSON`."""

import json
import os
import sys

from langgraph.checkpoint.postgres import PostgresSaver

import surefoot

job = json.loads(sys.argv[1])
with PostgresSaver.from_conn_string(os.environ["DATABASE_URL"]) as checkpointer:
    checkpointer.setup()
    build = getattr(surefoot, job["builder"])
    search = surefoot.Tavily(base_url=os.environ["SEARCH_URL"])
    graph = build("openai:loopback", search, checkpointer=checkpointer)
    result = graph.invoke(
        job["input"], {"configurable": {"thread_id": job["thread"]}}, durability="sync"
    )
print(json.dumps(result, default=str))
