"""Where a worker's predictions run, so that small requests are cheap and large ones never hold up the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from textjury.server.schema import Options, Prediction
from textjury.server.served import ServedModel

_Waiting = list[tuple[list[str], "asyncio.Future[list[Prediction]]"]]

_SMALL_REQUEST = 8_000  # characters, where each text counts for 500 more than its length
_LARGEST_GROUP = 64  # requests


class Batcher:
    """A call into the model costs as much as dozens of short texts, so small requests that arrive together share one.

    None of them waits for company. `served` is set at start-up, and may be replaced at any time, from any thread.
    """

    served: ServedModel

    def __init__(self, threads: int) -> None:
        self._threads = ThreadPoolExecutor(threads)
        self._waiting: dict[Options, _Waiting] = {}
        self._tasks: set[asyncio.Task[None]] = set()  # the event loop holds them only weakly

    async def in_thread[Result](self, function: Callable[..., Result], *arguments: Any) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._threads, function, *arguments)

    @staticmethod
    def is_small(texts: list[str]) -> bool:
        return sum(map(len, texts)) + 500 * len(texts) <= _SMALL_REQUEST

    async def predict_small(self, texts: list[str], options: Options) -> list[Prediction]:
        if options not in self._waiting:
            self._waiting[options] = []
            task = asyncio.create_task(self._answer_all(options))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        answer = asyncio.get_running_loop().create_future()
        self._waiting[options].append((texts, answer))
        return await answer

    async def _answer_all(self, options: Options) -> None:
        waiting = self._waiting[options]
        while waiting:
            group, waiting[:] = waiting[:_LARGEST_GROUP], waiting[_LARGEST_GROUP:]
            try:
                await self._answer(group, options)
            except Exception as error:
                for _, answer in group:
                    if not answer.done():
                        answer.set_exception(error)
            if waiting:
                await asyncio.sleep(0)
        del self._waiting[options]

    async def _answer(self, group: _Waiting, options: Options) -> None:
        served, together = self.served, [text for texts, _ in group for text in texts]
        if served.model.slow:
            predictions = await self.in_thread(served.predict, together, options)
        else:
            predictions = served.predict(together, options)
        start = 0
        for texts, answer in group:
            if not answer.cancelled():
                answer.set_result(predictions[start : start + len(texts)])
            start += len(texts)
