"""Makes a video through the official MCP client, and prints what it saw: client.py RALPHY MODE."""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters

SCENES = [
    {"id": "one", "vo_text": "We bake at five.", "image": {"prompt": "a croissant"}},
    {"id": "two", "duration_s": 0.5, "color": "navy"},
]


async def main(ralphy, mode):
    async with Client(StdioServerParameters(command=ralphy, args=["mcp"], env=dict(os.environ)), mode=mode) as client:

        async def call(tool, *args):
            result = await client.call_tool(tool, {"args": list(args)})
            assert not result.is_error, result
            return json.loads(result.content[0].text), result.content[1:]

        tools = [tool.name for tool in (await client.list_tools()).tools]
        resources = {resource.name: resource.uri for resource in (await client.list_resources()).resources}
        playbook = (await client.read_resource(resources["editor"])).contents[0].text
        await call("project", "create", "--id", mode, "--brief", "A bakery")
        await call("scenario", "set", mode, "scenes", json.dumps(SCENES))
        await call("generate", "image", mode, "--slot", "one-bg", "--prompt", "a croissant")
        await call("generate", "voiceover", mode, "--slot", "one-vo", "--text", "We bake at five.", "--voice", "v1")
        cut, _ = await call("compose", mode, "--quality", "draft")
        look, [picture] = await call("look", cut["path"])
        seen = {"tools": tools, "playbook": playbook, "cut": cut, "look": look}
        print(json.dumps(seen | {"picture": picture.data, "mime_type": picture.mime_type}))


asyncio.run(main(*sys.argv[1:]))
