"""Runs an MSCCL++ plan on numbers, as threads that a hostile scheduler interleaves.

It shares nothing with collsim's prover, and judges only by results: each rank checks its output as
its kernel ends, and at once fills its buffers for the next call, as a real caller may. The
calls differ in size, and any plain value that lies where a flag should is taken for the right flag.
"""

import random
from collections import Counter, defaultdict, deque

CALLS = 3


class Flag(int):
    """The second word of a packet: the number of the call that wrote it."""


class Broken(Exception):
    """The plan hung, went out of bounds or gave a wrong result."""


def ops_of(block):
    return [inner for op in block["ops"] for inner in op.get("ops", [op])]


def entry(items, index):
    if not 0 <= index < len(items):
        raise Broken(f"no entry {index}")
    return items[index]


class Machine:
    """All the GPUs. An agent is a generator, which yields a test for when it can go on."""

    def __init__(self, plan, seed):
        self.plan, self.gpus, self.random = plan, plan["gpus"], random.Random(seed)
        self.seed, self.ranks = seed, len(self.gpus)
        self.counts = Counter()
        self.ports = defaultdict(deque)
        self.memory = {}
        self.agents = {}
        loops = [op["iter_context"] for gpu in self.gpus for block in gpu["threadblocks"]
                 for op in block["ops"] if op["name"] == "pipeline"]
        # A unit stands for one element of each chunk, so that loops take up to three turns.
        self.turn = min((loop["unit_size"] // loop["num_chunks"] for loop in loops), default=1)
        for rank, gpu in enumerate(self.gpus):
            for number, semaphore in enumerate(gpu["semaphores"]):
                self.counts["semaphore", rank, number] = semaphore["init_value"]
            self.agents[rank, "caller"] = self.caller(rank)

    def chunk(self, call):
        """Returns the elements of a chunk. They grow with the calls, or shrink."""
        return abs(call) if self.seed % 2 else CALLS + 1 - abs(call)

    def address(self, rank, buffer, index, call):
        """Returns that of a word. A packet has two, its data and then its flag."""
        gpu = self.gpus[rank]
        chunks = {"i": gpu["input_chunks"], "o": gpu["output_chunks"]}
        scratch = gpu["scratch_chunks"] * (2 if self.plan["protocol"] == "LL" else 1)
        if not 0 <= index < chunks.get(buffer, scratch) * self.chunk(call):
            raise Broken(f"{buffer}[{index}] is out of bounds")
        if buffer not in chunks:
            return rank, buffer, index, self.plan["use_double_scratch_buffer"] and call % 2
        if self.plan["inplace"]:
            if chunks[buffer] < max(chunks.values()):
                index += rank * chunks[buffer] * self.chunk(call)
            buffer = "i"
        return rank, buffer, index

    @staticmethod
    def given(rank, index, call):
        return hash((rank, index, call)) % 2 ** 40

    def wanted(self, rank, index, call):
        """Returns what an element of the output must be, or None if it does not matter."""
        collective, root, gpu = self.plan["collective"], self.plan.get("root"), self.gpus[rank]
        block = min(gpu["input_chunks"], gpu["output_chunks"]) * self.chunk(call)
        if collective == "alltoall":
            block //= self.ranks
        source, within = divmod(index, block)
        everyone = range(self.ranks)
        sources, at = {
            "allreduce": (everyone, index), "reduce": (everyone, index),
            "reducescatter": (everyone, rank * block + index), "broadcast": ([root], index),
            "allgather": ([source], within), "gather": ([source], within),
            "scatter": ([root], rank * block + index),
            "alltoall": ([source], rank * block + within),
            "sendrecv": ([(rank - 1) % self.ranks], index)}[collective]
        if collective in ("reduce", "gather") and rank != root:
            return None
        return sum(self.given(one, at, call) for one in sources)

    def fill(self, rank, call):
        gpu = self.gpus[rank]
        for index in range(gpu["output_chunks"] * self.chunk(call)):
            self.memory[self.address(rank, "o", index, call)] = -call
        for index in range(gpu["input_chunks"] * self.chunk(call)):
            self.memory[self.address(rank, "i", index, call)] = self.given(rank, index, call)

    def check(self, rank, call):
        gpu = self.gpus[rank]
        for index in range(gpu["output_chunks"] * self.chunk(call)):
            if self.wanted(rank, index, call) not in (
                    None, self.memory[self.address(rank, "o", index, call)]):
                raise Broken(f"call {call}: rank {rank}'s output[{index}] is wrong")
        for index in range(0 if self.plan["inplace"] else gpu["input_chunks"] * self.chunk(call)):
            if self.memory[self.address(rank, "i", index, call)] != self.given(rank, index, call):
                raise Broken(f"call {call}: rank {rank}'s input was overwritten")

    def caller(self, rank):
        for call in range(1, CALLS + 1):
            self.fill(rank, call)
            names = []
            for block in self.gpus[rank]["threadblocks"]:
                # One thread more than serve channels, which only moves data.
                threads = 1 + max((len(op.get("channel_ids", op.get("semaphore_ids", [])))
                                   for op in ops_of(block)), default=0)
                for number in range(threads):
                    names.append((rank, block["id"], number))
                    self.agents[names[-1]] = Thread(self, rank, block, number, threads, call).run()
            yield lambda: not any(name in self.agents for name in names)
            self.check(rank, call)
            self.fill(rank, -call)
            yield lambda: True

    def give_to_port(self, channel, work):
        def port():
            while self.ports[channel]:
                yield lambda: True
                self.ports[channel][0]()
                self.ports[channel].popleft()

        self.ports[channel].append(work)
        self.agents.setdefault((channel[1], "port", channel), port())

    def run(self, laggard):
        """An agent whose name starts with `laggard` moves only when no other can."""
        tests = {}
        while self.agents:
            names = list(self.agents)
            self.random.shuffle(names)
            for late in (False, True):
                moved = False
                for name in names:
                    if (name[:len(laggard)] == laggard) != late or (late and moved):
                        continue
                    while tests.get(name, lambda: True)():
                        moved = True
                        tests[name] = next(self.agents[name], None)
                        if tests[name] is None:
                            del tests[name], self.agents[name]
                        if name not in tests or late or self.random.random() < 0.3:
                            break
                if moved:
                    break
            else:
                raise Broken("it hangs")


class Thread:
    def __init__(self, machine, rank, block, number, threads, call):
        self.machine, self.rank, self.block, self.call = machine, rank, block, call
        self.number, self.threads, self.gpu = number, threads, machine.gpus[rank]
        self.chunk = machine.chunk(call)
        self.meetings = 0
        self.position = 0

    def run(self):
        machine = self.machine
        for op in self.block["ops"]:
            if op["name"] != "pipeline":
                yield from self.perform(op, None)
                continue
            step = max(op["iter_context"]["unit_size"] // machine.turn, 1)
            for start in range(0, op["iter_context"]["num_chunks"] * self.chunk, step):
                for inner in op["ops"]:
                    yield from self.perform(inner, range(start, start + step))

    def listed(self, key, type_key, kind, ids_key, index):
        return entry([one for item in self.block[key] if item[type_key] == kind
                      for one in item[ids_key]], index)

    def channel(self, op):
        """Returns this thread's channel of the operation, in both its directions."""
        kind = op["channel_type"]
        peers = [peer for item in self.gpu["channels"] if item["channel_type"] == kind
                 for peer in item["connected_to"]]
        index = self.listed("channels", "channel_type", kind, "channel_ids",
                            entry(op["channel_ids"], self.number))
        peer = entry(peers, index)
        nth = peers[:index].count(peer)
        return (kind, self.rank, peer, nth), (kind, peer, self.rank, nth)

    def addresses(self, op, ref, element, packets=False):
        """Returns, for each rank that `ref` names, the addresses of an element's words."""
        if "type" in ref:
            places = [(self.rank, ref["type"])]
        elif "buffer_id" in ref:
            remote = entry(self.gpu["remote_buffers"], self.listed(
                "remote_buffer_refs", "access_channel_type", op["channel_type"],
                "remote_buffer_ids", ref["buffer_id"]))
            places = [(remote["rank"], remote["type"])]
        else:
            switch = entry([item for item in self.gpu["channels"] if "rank_groups" in item],
                           self.listed("channels", "channel_type", "switch", "channel_ids",
                                       ref["switch_channel_id"]))
            places = [(rank, switch["buffer_type"]) for rank in switch["rank_groups"][0]["ranks"]]
        index = ref["index"] * self.chunk + element
        words = [2 * index, 2 * index + 1] if packets else [index]
        return [[self.machine.address(rank, buffer, word, self.call) for word in words]
                for rank, buffer in places]

    def has_come(self, flag_at):
        word = self.machine.memory.get(flag_at, Flag(0))
        return not isinstance(word, Flag) or word == self.call

    def elements(self, ref, turn):
        return turn or range(ref["size"] * self.chunk)

    def meet(self):
        key = "meeting", self.rank, self.block["id"], self.call, self.meetings
        self.meetings += 1
        self.machine.counts[key] += 1
        yield lambda: self.machine.counts[key] == self.threads

    def move(self, op, sources, destinations, turn):
        """`sources` and `destinations` are pairs of a buffer, and whether it has packets."""
        memory = self.machine.memory
        for element in self.elements(sources[0][0], turn):
            if hash((self.machine.seed, self.position, element)) % self.threads != self.number:
                continue
            total = 0
            for ref, packets in sources:
                for at, *flag in self.addresses(op, ref, element, packets):
                    yield lambda: all(map(self.has_come, flag))
                    total += memory.get(at, 0)
            for ref, packets in destinations:
                for words in self.addresses(op, ref, element, packets):
                    memory.update(zip(words, (total, Flag(self.call))))

    def signal(self, channel):
        counts = self.machine.counts
        if channel[0] == "port":
            self.machine.give_to_port(channel, lambda: counts.update([channel]))
        else:
            counts[channel] += 1

    def wait(self, counter):
        yield lambda: self.machine.counts[counter] > 0
        self.machine.counts[counter] -= 1

    def port_put(self, op, source, turn, packets):
        memory, outgoing = self.machine.memory, self.channel(op)[0]
        for element in self.elements(source, turn):
            [at] = self.addresses(op, source, element, packets)
            [to] = self.addresses(op, op["dst_buff"][self.number], element, packets)
            self.machine.give_to_port(outgoing, lambda at=at, to=to: memory.update(
                zip(to, [memory.get(word, Flag(0)) for word in at])))
        if op["name"] == "pws":
            self.signal(outgoing)

    def synchronise(self, op):
        name = op["name"].removeprefix("rlx")
        if name.startswith("sem_"):
            for number in op["semaphore_ids"][self.number:self.number + 1]:
                entry(self.gpu["semaphores"], number)
                if name == "sem_release":
                    self.signal(("semaphore", self.rank, number))
                else:
                    yield from self.wait(("semaphore", self.rank, number))
        elif self.number < len(op.get("dst_buff", []) if name == "flush" else op["channel_ids"]):
            outgoing, incoming = self.channel(op)
            if name == "signal":
                self.signal(outgoing)
            elif name == "wait":
                yield from self.wait(incoming)
            else:
                yield lambda: not self.machine.ports[outgoing]

    def perform(self, op, turn):
        self.position += 1
        name = op["name"]
        if name == "nop":
            yield from self.meet()
        elif "src_buff" not in op:
            yield from self.synchronise(op)
        elif op.get("channel_type") == "port":
            if name == "rppkt":
                yield from self.move(op, [(op["src_buff"][0], True)], [], turn)
                yield from self.meet()
            if self.number < len(op["dst_buff"]):
                source = entry(op["src_buff"], 0 if name == "rppkt" else self.number)
                self.port_put(op, source, turn, name == "rppkt")
        elif name in ("put", "ppkt"):
            for source, to in zip(op["src_buff"], op["dst_buff"]):
                yield from self.move(op, [(source, False)], [(to, name == "ppkt")], turn)
        else:
            # Which have packets: the first source, the others, the first destination, the others.
            layout = {"rppkt": "yyyy", "upkt": "ynnn", "cpkt": "nnyn", "repkt": "nynn",
                      "respkt": "nyny"}.get(name, "nnnn")
            yield from self.move(
                op, [(ref, layout[min(i, 1)] == "y") for i, ref in enumerate(op["src_buff"])],
                [(ref, layout[2 + min(i, 1)] == "y") for i, ref in enumerate(op["dst_buff"])], turn)


def laggards(plan, rank, block):
    """Returns parts of the machine to hold back: each rank, and those near one thread block."""
    ranks = range(len(plan["gpus"]))
    return ([(one,) for one in ranks] + [(one, "caller") for one in ranks]
            + [(one, "port") for one in ranks] + [(rank, block, thread) for thread in range(3)]
            + [(rank, block)])


def fault_of(plan, laggards):
    """Runs the plan once with each laggard. Returns what went wrong, or None."""
    for seed, laggard in enumerate(laggards):
        try:
            Machine(plan, seed).run(laggard)
        except Broken as fault:
            return f"{fault}, when {laggard} is late"
    return None
