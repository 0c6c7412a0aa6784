"""Input past each limit of docs/performance.md is refused by name, in 2 GiB of address space."""

import gzip
import json
import os
import re
import unittest

from support import BINARIES, SOURCE, ProgramTest

MIB = 1 << 20
GPU = '{"id":"a","kind":"gpu"}'
ASTRA_YAML = "topology: [{}]\nnpus_count: [{}]\nbandwidth: [{}]\nlatency: [{}]\n"
NCCL_XML = '<system><cpu vendor="{}"><pci busid="1"><gpu dev="0" sm="80"/></pci></cpu></system>'
# A sanitizer reserves terabytes of address space as it starts, so it cannot run under a cap.
SANITIZED = re.search(r"^COLLSIM_SANITIZE:\w+=.", (BINARIES / "CMakeCache.txt").read_text(), re.M)
MEMORY_CAP = "" if SANITIZED else f"prlimit --as={2048 * MIB} "


def read_limits():
    """Returns the value of each limit in limits.hpp, keyed by the description in its message."""
    text = (SOURCE / "base" / "limits.hpp").read_text().replace("'", "")
    return {what: int(limit) << int(shift or 0)
            for limit, shift, what
            in re.findall(r'Limit \w+\{(\d+)(?: << (\d+))?,\s*"(.*?)"', text)}


LIMITS = read_limits()


def json_list(key, entry, count):
    """Returns a JSON object whose `key` holds a list of `count` copies of `entry`."""
    return f'{{"{key}":[' + f"{entry}," * (count - 1) + entry + "]}"


def study(fabric, **keys):
    return json.dumps({"fabrics": [fabric]} | keys)


def numbers(count):
    return list(range(1, count + 1))


# For each limit: commands, each with a function that makes its file `in` from n = limit + 1.
OVER_LIMIT = {
    "bytes in a file": [("topo /dev/zero", None)],
    "bytes of YAML": [("topo in", lambda n: "topology: [Ring]\n" + " " * n)],
    "bytes in a line or a value": [
        ("topo in", lambda n: "a " * (n // 2 + 1)),
        ("triage a100 in", lambda n: "1 " * (n // 2 + 1)),
        ("verify in", lambda n: f'<algo name="{"," * n}"/>'),
        ("sweep in -o out", lambda n: study("star", sizes="," * n)),
        ("sweep in -o out", lambda n: study("{a}" * 9000, vary={"a": ["x" * MIB]}))],
    "bytes in a name": [
        ("topo in", lambda n: json_list("nodes", GPU.replace('"a"', f'"{"a" * n}"'), 1)),
        ("topo in", lambda n: f"a,b,1Gbps,1us,{'c' * n}\n")],
    "nested levels": [
        ("topo in", lambda n: "[" * MIB),
        ("topo in", lambda n: "<system><cpu>" + "<pci>" * MIB + "</pci>" * MIB + "</cpu></system>"),
        ("topo in", lambda n: "topology: " + "[" * 100_000),
        ("topo in", lambda n: "topology:\n" + "- " * 100_000)],
    "keys in an object": [
        ("topo in", lambda n: json.dumps(dict.fromkeys(numbers(n)))),
        ("triage a100 in", lambda n: json.dumps([{i: 0} for i in numbers(100_000)]))],
    "columns": [("topo in", lambda n: "from,to,bandwidth" + ",x" * n),
                ("topo in", lambda n: "GPU0 " + "GPU1 " * n + "\nGPU0 X\n")],
    "lines": [("triage a100 in", lambda n: "\n" * n)],
    "values in a file": [
        ("topo in", lambda n: json_list("comment", "0", n)),
        ("verify in", lambda n: "<algo>" + "<a/>" * n + "</algo>"),
        ("triage a100 in", lambda n: "size,time_us\n" + ("," * 999 + "\n") * (n // 1000 + 1))],
    "nodes": [
        ("bound h100:65536", None),
        ("bound examples/host.xml --nodes 65536", None),
        ("bound star:65536 --nodes 65536", None),
        ("topo in", lambda n: json_list("nodes", GPU, n)),
        ("topo in", lambda n: ASTRA_YAML.format("Ring,Ring", "100000,100000", "1,1", "1,1")),
        ("topo in", lambda n: f"{n} 8 0 0 1 H100\n")],
    "links": [
        ("bound fat-tree:65536,spines=65536", None),
        ("topo in", lambda n: json_list("links", "{}", n // 2 + 1)),
        ("topo in", lambda n: json_list("links", '"false"', n // 2 + 1)),
        ("topo in", lambda n: "a,b,1bps\n" * (n // 2 + 1)),
        ("topo in", lambda n: f"2 8 0 0 {n // 2 + 1} H100\n"),
        ("topo in", lambda n: ASTRA_YAML.format("FullyConnected", 100_000, 1, 1))],
    "dimensions": [("topo in", lambda n: ASTRA_YAML.format(*[",".join("1" * n)] * 4))],
    "GPUs": [("bound torus:1000x1000x1000", None)],
    "ranks in a matrix": [("bound star:4097 -c alltoallv --matrix experts", None)],
    "rows in a log": [
        ("triage a100 in", lambda n: "size,time_us\n" + "1,1\n" * n),
        ("triage a100 in", lambda n: "8 2 int\n" * n),
        ("triage a100 in", lambda n: json_list("results", "{}", n))],
    "chunks held and moved": [("verify in", lambda n: (
        '<algo proto="LL" coll="allreduce" nchannels="1" nchunksperloop="1000000" inplace="1"'
        ' ngpus="31">' + "".join(f'<gpu id="{i}" i_chunks="1" o_chunks="1" s_chunks="0"/>'
                                 for i in range(31)) + "</algo>"))],
    "bytes in an unpacked trace": [
        ("step star in", lambda n: gzip.compress(bytes(MIB)) * (n // MIB + 1))],
    "tasks in a step": [("step star:1 in", lambda n: json.dumps(
        {"model": {"layers": 1000, "hidden": 8, "heads": 1, "vocab": 8},
         "global_batch": n // 999}))],
    "sizes": [("sweep in -o out", lambda n: study(
        "star", sizes=[f"{2 * i + 1}..1024T" for i in range(n // 25)]))],
    "combinations of values": [("sweep in -o out", lambda n: study(
        "h100:{a},nics={b}", vary={"a": numbers(1000), "b": numbers(1000)}))],
    "points in a sweep": [("sweep in -o out", lambda n: study(
        "h100:{a}", vary={"a": numbers(50_000)}))],
}


class Limits(ProgramTest):
    def error_message(self, arguments, content=None):
        if content is not None:
            data = content if isinstance(content, bytes) else content.encode()
            (self.folder / "in").write_bytes(data)
        return self.call(f"{MEMORY_CAP}collsim {arguments}", status=2).stderr

    def test_each_limit_is_refused_by_name(self):
        self.assertEqual(set(OVER_LIMIT), set(LIMITS))
        for what, limit in LIMITS.items():
            for number, (arguments, make) in enumerate(OVER_LIMIT[what]):
                with self.subTest(what, number=number):
                    self.assertIn(f"more than the limit of {limit} {what}",
                                  self.error_message(arguments, make and make(limit + 1)))

    def test_the_docs_give_each_limit(self):
        page = (SOURCE / "docs" / "performance.md").read_text()
        for what, limit in LIMITS.items():
            figure = f"{limit // MIB} MiB" if limit % MIB == 0 else f"{limit:,}"
            self.assertIn(f"| {what} | {figure} |", page)

    def test_quantities(self):
        for arguments, expected in (("compare star:2 -s 1025TiB", "to 1024TiB"),
                                    ("bound star:bandwidth=1001Tbps", "to 1000Tbps"),
                                    ("bound star:latency=3601s", "limit of 3600s"),
                                    ("bound star:latency=1s --edit scale:latency=1e6", "of 3600s"),
                                    ("run --local 513", "to 512")):
            self.assertIn(expected, self.error_message(arguments))

    def test_a_large_file_is_refused_unread(self):
        (self.folder / "in").touch()
        os.truncate(self.folder / "in", 1 << 33)
        self.assertIn("bytes in a file", self.error_message("topo in"))
        self.assertIn("bytes in a report", self.call("collsim-plot in --list", status=2).stderr)

    def test_a_large_cluster_is_within_the_limits(self):
        self.call(f"{MEMORY_CAP}collsim topo h100:2048 -o saved.json")
        self.assertIn("16384 gpus", self.call(f"{MEMORY_CAP}collsim topo saved.json").stdout)

    def test_xml_entities_are_refused_and_no_other_file_is_opened(self):
        # Opening this FIFO would block, and so fail the test.
        os.mkfifo(self.folder / "other")
        billion_laughs = '<!ENTITY e0 "ha">' + "".join(
            f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(12))
        for entities in (billion_laughs, '<!ENTITY e12 SYSTEM "other">',
                         '<!ENTITY % p SYSTEM "other">%p;'):
            for command in ("topo in", "verify in"):
                text = f"<!DOCTYPE system [{entities}]>\n" + NCCL_XML.format("&e12;")
                self.assertIn("declares an XML entity", self.error_message(command, text))
        (self.folder / "in").write_text(
            '<!DOCTYPE system SYSTEM "other">\n' + NCCL_XML.format("&amp;"))
        self.call("collsim topo in")

    def test_yaml_aliases_are_never_expanded(self):
        network = ASTRA_YAML.format("Ring", 4, 1, 1)
        billion_laughs = "e0: &e0 [ha]\n" + "".join(
            f"e{i + 1}: &e{i + 1} [{','.join([f'*e{i}'] * 10)}]\n" for i in range(12))
        (self.folder / "in").write_text(network + billion_laughs)
        self.assertIn("4 gpus", self.call(f"{MEMORY_CAP}collsim topo in").stdout)
        header = "topology: [Ring]\n"
        for text, expected in (
                (header + billion_laughs + "latency: *e12\n", "not the YAML"),
                (header + "latency: &self [*self]\n", "not the YAML"),
                (header + f"a: &a {'x' * 500_000}\nlatency: [{'*a,' * 100_000}]\n", "dimensions"),
                (header + f"a: &a {'x' * 500_000}\n" + "*a : 1\n" * 50_000, "keys in an object")):
            self.assertIn(expected, self.error_message("topo in", text))


if __name__ == "__main__":
    unittest.main()
