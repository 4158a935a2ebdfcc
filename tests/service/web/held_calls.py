"""Holds up one of a page's calls before it leaves the browser, on Connect or on its WebSocket."""

import asyncio

from google.protobuf.json_format import MessageToDict, ParseDict

from sette import v1 as pb


class OnConnect:
    def __init__(self, page):
        self.page = page

    async def hold(self, method, wanted):
        """Gives a future of the next such request, as JSON."""
        held = asyncio.get_running_loop().create_future()

        async def look(route):
            if held.done() or not wanted(route.request.post_data_json):
                await route.continue_()
            else:
                self.route = route
                held.set_result(route.request.post_data_json)

        await self.page.route(f"**/{method}", look)
        return held

    async def let_go(self):
        await self.route.continue_()

    async def send_and_keep_the_answer(self, request=None):
        self.answer = await self.route.fetch(post_data=request)

    async def give_the_answer(self):
        await self.route.fulfill(response=self.answer)

    async def break_off(self):
        await self.route.abort()


class OnSocket:
    """As `OnConnect`. `carry` must route the page's WebSockets from before it loads."""

    def __init__(self):
        self.held = self.answer = None

    def carry(self, page):
        service = page.connect_to_server()
        page.on_message(lambda frame: self._sent(page, service, frame))
        service.on_message(lambda frame: page.send(self._without_the_answer(service, frame)))

    async def hold(self, method, wanted):
        self.kind, self.wanted = method.lower(), wanted
        self.held = asyncio.get_running_loop().create_future()
        return self.held

    async def let_go(self):
        self.service.send(pb.PlayRequest(calls=[self.call]).SerializeToString())

    async def send_and_keep_the_answer(self, request=None):
        if request:
            self.call.ClearField(self.kind)
            ParseDict(request, getattr(self.call, self.kind))
        self.answer = asyncio.get_running_loop().create_future()
        await self.let_go()
        await self.answer

    async def give_the_answer(self):
        self.page.send(pb.PlayResponse(answers=[self.answer.result()]).SerializeToString())

    async def break_off(self):
        await self.page.close()

    def _sent(self, page, service, frame):
        [call] = pb.PlayRequest.FromString(frame).calls
        if self.held and not self.held.done() and call.HasField(self.kind):
            request = MessageToDict(getattr(call, self.kind))
            if self.wanted(request):
                self.page, self.service, self.call = page, service, call
                self.held.set_result(request)
                return
        service.send(frame)

    def _without_the_answer(self, service, data):
        if not self.answer or service is not self.service:
            return data
        frame = pb.PlayResponse.FromString(data)
        for answer in [each for each in frame.answers if each.call == self.call.call]:
            frame.answers.remove(answer)
            if answer.HasField("delivered"):
                answer.update.CopyFrom(frame.broadcasts[0].update)
                answer.update.seat.CopyFrom(frame.broadcasts[0].recipients[0].seat)
            self.answer.set_result(answer)
        return frame.SerializeToString()
