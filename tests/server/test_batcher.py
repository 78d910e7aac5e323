import asyncio
import threading

import httpx
import pytest

from textjury.server.app import application
from textjury.server.batcher import Batcher
from textjury.server.schema import Options
from textjury.server.served import ServedModel
from textjury.server.settings import Settings


@pytest.mark.parametrize("slow", [False, True])
def test_requests_that_share_a_call_get_their_own_answers(models, slow):
    served, calls = ServedModel(models.plain), []
    alone = served.predict
    served.model.slow, served.predict = slow, lambda *arguments: calls.append(arguments) or alone(*arguments)
    requests = [(models.texts[n : n + n % 3], Options(n % 2)) for n in range(200)]

    async def ask():
        batcher = Batcher(threads=2)
        batcher.served = served
        return await asyncio.gather(*(batcher.predict_small(*request) for request in requests))

    assert asyncio.run(ask()) == [alone(*request) for request in requests]
    assert len(calls) == 4


@pytest.mark.parametrize(("texts", "slow"), [(["a"] * 1000, False), (["a " * 100_000], False), (["a"], True)])
def test_health_is_answered_during_long_work(models, tmp_path, texts, slow):
    served, started, checked = ServedModel(models.plain), threading.Event(), threading.Event()
    predict = served.predict

    def held_until_health_is_answered(*arguments):
        started.set()
        assert checked.wait(60)
        return predict(*arguments)

    served.model.slow, served.predict = slow, held_until_health_is_answered

    async def ask():
        batcher = Batcher(threads=1)
        batcher.served = served
        transport = httpx.ASGITransport(application(batcher, Settings(), tmp_path))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            long = asyncio.create_task(client.post("/predict", json={"texts": texts}))
            assert await asyncio.to_thread(started.wait, 60)
            health = await client.get("/health")
            checked.set()
            return health.status_code, (await long).status_code

    assert asyncio.run(ask()) == (200, 200)
