"""`memsluice serve` as a process, on the embedded engine."""

import asyncio
import json
import resource
import subprocess
import sys

import httpx
import psutil
import pytest

import launcher
from memsluice import AsyncClient, AsyncMemory, Client, Forbidden, Memory, Unavailable
from memsluice.sdk.asynchronous import AsyncBaseMemory
from memsluice.sdk.memory import BaseMemory
from memsluice_lab.deployment import Deployment
from support import cli, eventually, json_rows, texts


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("server"), rate_limit=10_000) as deployment:
        deployment.start("api")
        yield deployment


def test_the_async_classes_have_every_method_of_the_sync_ones():
    public = {name for name in dir(BaseMemory) if not name.startswith("_")}
    assert public <= set(dir(AsyncBaseMemory))
    assert (
        public == {name for name in dir(Client) if name[0] != "_"} == {name for name in dir(Memory) if name[0] != "_"}
    )


def test_async_callers_get_the_same_from_both_engines(server, tmp_path):
    async def use(memory):
        async with memory:
            await asyncio.gather(
                *(memory.remember(text, "async", wait=True) for text in ("I keep a tortoise.", "I play the oboe."))
            )
            kinds = [row["kind"] async for row in memory.export("async")]
            return texts(await memory.memories("async")), (await memory.recall("oboe", "async")).items[0].text, kinds

    assert asyncio.run(use(AsyncMemory(tmp_path))) == asyncio.run(use(AsyncClient(server.url)))


def test_the_cli_and_the_server_share_one_embedded_store(server):
    cli("ingest", "-", env=server.environment(), stdin=json.dumps({"user_id": "both", "text": "I keep a tortoise."}))
    assert "tortoise" in Client(server.url).recall("Which pet do I keep?", "both").context


def test_a_server_that_is_down_is_an_error_and_not_an_empty_memory():
    client = Client(f"http://127.0.0.1:{launcher.free_port()}", retry_seconds=0.3)
    for call in (client.recall, client.remember):
        with pytest.raises(Unavailable, match="no answer from the memsluice server"):
            call("tortoise", "ana")


def test_it_refuses_a_public_address_without_keys_and_a_port_in_use(server):
    assert "without keys" in cli("serve", "--host", "0.0.0.0", check=False).stderr
    assert "--port" in cli("serve", "--port", server.running("api")[0].port, check=False).stderr


def test_keys_are_managed_from_the_cli_and_take_effect_while_it_runs(tmp_path):
    def refused(client):
        try:
            client.users()
        except Forbidden:
            return True
        return False

    with Deployment(tmp_path) as deployment:
        deployment.start("api")
        env = deployment.environment()
        secrets = [cli("keys", "create", "--scope", "read", "--name", name, env=env).stdout.strip() for name in "ab"]
        eventually(lambda: refused(Client(deployment.url)))
        first, second = json_rows(cli("keys", "list", "--json", env=env).stdout)
        assert (first["name"], second["scope"]) == ("a", "read") and "hash" not in first
        assert not refused(Client(deployment.url, secrets[0]))
        cli("keys", "revoke", first["id"], env=env)
        eventually(lambda: refused(Client(deployment.url, secrets[0])))
        assert not refused(Client(deployment.url, secrets[1]))
        assert secrets[0] not in deployment.running("api")[0].log.read_text()


def test_oversized_input_is_refused_under_a_memory_cap(server):
    process = psutil.Process(server.running("api")[0].handle.pid)
    Client(server.url).remember("I keep a tortoise.", "capped")
    uncapped = process.rlimit(resource.RLIMIT_DATA)
    process.rlimit(resource.RLIMIT_DATA, (process.memory_info().data + 400 * 2**20, uncapped[1]))
    endless = (b'{"turns": [{"user_id": "a", "text": "', *[b"x" * 2**20] * 600)
    numbers = b'{"turns": [{"user_id": "a", "text": "", "metadata": {"a": [' + b"1," * 15_000_000 + b"1]}}]}"
    try:
        for content, status in ((iter(endless), 413), (numbers, 422)):
            answer = httpx.post(
                f"{server.url}/v1/turns", content=content, headers={"Content-Type": "application/json"}, timeout=120
            )
            assert answer.status_code == status
        assert "tortoise" in Client(server.url).recall("tortoise", "capped").context
    finally:
        process.rlimit(resource.RLIMIT_DATA, uncapped)


def test_schemathesis_finds_no_server_error(server, tmp_path):
    command = [
        sys.executable,
        "-m",
        "schemathesis.cli",
        "run",
        f"{server.url}/openapi.json",
        "--checks",
        "not_a_server_error",
    ]
    options = ["--seed", "1", "--max-examples", "25", "--phases", "coverage,fuzzing", "--suppress-health-check", "all"]
    done = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "passed" in done.stdout, done.stdout[-4000:] + done.stderr[-1000:]
