"""Each kind of bad input exits with 2, names its cause, and writes nothing."""

import json
import os
import unittest

from support import ProgramTest

GPUS = [{"id": "a", "kind": "gpu"}, {"id": "b", "kind": "gpu"}]
LINK = {"from": "a", "to": "b", "bandwidth": "1GB/s"}
NCCL_XML = ('<system><cpu vendor="{}"><pci busid="1" {}><gpu dev="0" sm="80"/></pci>{}</cpu>'
            '</system>')
ASTRA_YAML = "topology: [ {} ]\nnpus_count: [ {} ]\nbandwidth: [ 50 ]\nlatency: [ 500 ]\n"
MSCCL_XML = ('<algo proto="{}" coll="allreduce" nchannels="1" nchunksperloop="1" inplace="1"'
             ' ngpus="{}"><gpu id="0" i_chunks="1" o_chunks="1" s_chunks="0">{}</gpu></algo>')


def fabric(nodes=GPUS, **link):
    return json.dumps({"nodes": nodes, "links": [LINK | link]})


def study(**keys):
    return json.dumps({"fabrics": ["star:2"]} | keys)


# For each command that reads a file named `in`: the fault, the content, and part of the message.
BAD_FILES = {
    "topo in -o out": [
        ("an empty file", " \n", "is empty"),
        ("a binary file", b"\x1f\x8b\x08\x00\xff\xfe", "in no format that collsim reads"),
        ("broken UTF-16", b"\xff\xfe\x00\xd8a\x00", "not valid UTF-16"),
        ("JSON cut short", fabric()[:-9], "not valid JSON"),
        ("a zero byte that hides the rest", fabric() + "\0{}", "is zero"),
        ("a number too large for a double", '{"nodes": [1e999]}', "overflow"),
        ("a repeated key", '{"nodes": [], "nodes": []}', '"nodes" is given twice'),
        ("a misspelt key", fabric(latnecy="1us"), 'did you mean "latency"'),
        ("a zero byte in a value", fabric(to="c\0d"), r'unknown node "c\0d"'),
        ("a report for a fabric", '{"version": "", "command": "bound", "inputs": 1, "ranks": 2}',
         "is a report of `bound`"),
        ("a misspelt key in a saved fabric",
         '{"version": "", "command": "topo", "inputs": {}, "ecmp_sed": 1}', '"ecmp_seed"?'),
        ("a missing key", json.dumps({"nodes": GPUS}), '"links" is missing'),
        ("a value of the wrong type", '{"nodes": 3, "links": []}', "must be a list"),
        ("a newer format", '{"format": 2}', '"format" is 2'),
        ("two nodes with one id", fabric(GPUS + GPUS), 'duplicate id "a"'),
        ("an unknown kind of node", fabric([{"id": "a", "kind": "gpus"}]), 'unknown kind "gpus"'),
        ("no GPU", '{"nodes": [], "links": []}', "has no GPU"),
        ("a link to nowhere", fabric(to="c"), 'links[0]: unknown node "c"'),
        ("a link to itself", fabric(to="a"), "to itself"),
        ("a GPU with no link", fabric(GPUS + [{"id": "c", "kind": "gpu"}]), "unreachable GPU"),
        ("a bandwidth with no unit", fabric(bandwidth=25), "has no unit"),
        ("a unit that may be bits or bytes", fabric(bandwidth="25gb/s"), 'unknown unit "gb/s"'),
        ("a bandwidth of zero", fabric(bandwidth="0GB/s"), "must be positive"),
        ("a bandwidth that is no number", fabric(bandwidth="nanGB/s"), "not start with a number"),
        ("a negative latency", fabric(latency="-1us"), "is negative"),
        ("a quoted boolean", fabric(duplex="false"), "with no quotes"),
        ("XML cut short", NCCL_XML.format("", "", "")[:-9], "not valid XML"),
        ("XML of another kind", "<html></html>", "expected <system>"),
        ("a dump with no GPU", "<system><cpu/></system>", "no <gpu> element"),
        ("a dump's speed", NCCL_XML.format("", 'link_speed="fast"', ""), '"fast" is not a speed'),
        ("ports that add up past any link",
         NCCL_XML.format("", "", "<nic>" + '<net speed="100000000"/>' * 11 + "</nic>"),
         "add up to"),
        ("a matrix that is not symmetric", "GPU0 GPU1\nGPU0 X NV1\nGPU1 NV2 X\n", "disagree"),
        ("a matrix with a row lost", "GPU0 GPU1\nGPU0 X NV1\n", "gpu1 has a column, but no row"),
        ("broken YAML", "topology: [ Ring\nnpus_count: }", "not the YAML"),
        ("an unknown ASTRA-sim shape", ASTRA_YAML.format("Torus", 4), 'unknown topology "torus"'),
        ("lists of unequal length", ASTRA_YAML.format("Ring", "2, 2"),
         '"npus_count" has 2 entries'),
        ("a SimAI header that lies", "2 2 0 0 2 H100\n0 1 1Gbps 1us 0\n", "says 2 links"),
        ("an ambiguous comma", 'from,to,bandwidth\na,b,"1,250Gbps"\n', "decimals or thousands"),
        ("a number in a heading's unit", "from,to,speed (100Mbps)\na,b,4\n", '"100Mbps"'),
        ("a link listed both ways", "a,b,1Gbps\nb,a,1Gbps\n", "in the other direction"),
    ],
    "verify in --json out": [
        ("an unknown protocol", MSCCL_XML.format("Fast", 1, ""), 'unknown protocol "Fast"'),
        ("a missing rank", MSCCL_XML.format("LL", 2, ""), "ngpus is 2"),
        ("a gap in the blocks", MSCCL_XML.format("LL", 1, '<tb id="1"/>'), "leaves a gap"),
        ("a missing attribute", MSCCL_XML.format("LL", 1, '<tb id="0"/>'), '"send" is missing'),
    ],
    "triage a100 in -c allreduce --json out": [
        ("a log with no rows", "srun: job failed\n", "has no measurement"),
        ("a time with no unit", "size,time\n1024,5\n", "has no unit"),
        ("a negative time", "size,time_us\n1024,-5\n", "line 2: time"),
        ("a row too wide", "size,time_us\n1024,5,5\n", "3 cells under 2 headings"),
        ("a time against its busbw", "1000000 250000 float sum -1 1050.0 95.24 142.86 0\n",
         "check the columns"),
        ("another count of ranks", "size,ranks,time_us\n1024,16,5\n", "16 ranks"),
        ("a fabric for a log", fabric(), "give a fabric first"),
    ],
    "compare star:2 --profile in --json out": [
        ("an efficiency above 1", '{"default": {"efficiency": 2}}', "default: efficiency"),
        ("a list for an object", "[]", "expected an object"),
    ],
    "sweep in --out out": [
        ("a study with an empty list", study(sizes=[]), '"sizes" is empty'),
        ("a zero byte in a file's name", study(fabrics=["examples/fabric.json\0.old"]),
         "cannot hold a zero byte"),
        ("a name with no values", study(fabrics=["star:{n}"]), "{n} has no values"),
        ("values that nothing uses", study(vary={"n": [1]}), "nothing uses {n}"),
    ],
    "validate star:2 --report in --json out": [
        ("the report of another command", '{"command": "bound"}', "a report of bound"),
    ],
}

# The fault, the arguments, and part of the message.
BAD_COMMAND_LINES = [
    ("a file that is not there", "bound ./absent.json", "No such file"),
    ("a preset's count of zero", "bound a100:0", 'nodes: "0" is not a whole number'),
    ("an option given twice", "bound a100:nodes=2,nodes=3", "given twice"),
    ("a file's flag on a preset", "bound a100 --gpu h100", "is a preset"),
    ("a size of zero", "compare star:2 -s 0", "from 1 byte"),
    ("a part of a byte", "compare star:2 -s 1.5", "not a whole number of bytes"),
    ("a range that runs backwards", "compare star:2 -s 2M..1M", "runs backwards"),
    ("a rank out of range", "bound star:2 --ranks 0-2", '"2" in "0-2" is not a rank'),
    ("an unknown algorithm", "compare star:2 -a rign", 'did you mean "ring"'),
    ("an unknown edit", "bound star:2 --edit break:gpu=0", 'unknown edit "break"'),
    ("an edit that matches nothing", "bound star:2 --edit fail:nic=x", "matches nothing"),
    ("a root that has failed", "bound star:3 -c reduce --edit fail:gpu=0", "has failed"),
    ("a name that is varied twice", "sweep -f star:{n} --vary n=2 --vary n=3 -o out",
     "--vary n is given twice"),
    ("standard output for a folder", "sweep -f star:2 -o -", "--out names a folder"),
    ("several sizes for one", "whatif star:3 -s 1M,2M", "takes one size"),
    ("another command's option", "export star:2 --out x", 'did you mean "--output"'),
    ("a misspelt option that starts with another", "bound star:2 --nodes-per-lef 2",
     'did you mean "--nodes-per-leaf"'),
    ("more ranks than MSCCL has", "export star:2000 -a ring -o out", "the limit is 1024"),
    ("no ranks to run on", "run --local 0", "--local"),
]


class BadInput(ProgramTest):
    def assert_refused(self, arguments, expected):
        done = self.call(f"collsim {arguments}", status=2)
        self.assertIn(expected, done.stderr)
        self.assertEqual(done.stdout, "")
        self.assertLessEqual(set(os.listdir(self.folder)), {"examples", "in"})
        return done.stderr

    def test_files(self):
        for arguments, cases in BAD_FILES.items():
            for kind, content, expected in cases:
                with self.subTest(kind):
                    data = content if isinstance(content, bytes) else content.encode()
                    (self.folder / "in").write_bytes(data)
                    self.assertRegex(self.assert_refused(arguments, expected),
                                     r"collsim: (--\w+: )?in\b")

    def test_command_lines(self):
        for kind, arguments, expected in BAD_COMMAND_LINES:
            with self.subTest(kind):
                self.assert_refused(arguments, expected)

    def test_a_sweeps_json_cannot_overwrite_its_csv(self):
        command = "collsim sweep -f star:2 -a ring -s 1K -c allgather,reduce -o out"
        self.call(command)
        table = self.read("out/report.csv")
        self.assertRegex(table, "(?s)allgather.*reduce")
        self.assertIn("its CSV", self.call(f"{command} --json out/report.csv", status=2).stderr)
        self.assertEqual(self.read("out/report.csv"), table)

    def test_a_message_is_short_and_has_no_terminal_escapes(self):
        (self.folder / "in").write_text(fabric(bandwidth="\x1b]0;" + "x" * 100_000))
        message = self.assert_refused("topo in", "does not start with a number")
        self.assertLess(len(message), 3000)
        self.assertNotIn("\x1b", message)

    def test_a_row_that_starts_with_a_hash_is_dropped_with_a_warning(self):
        (self.folder / "log").write_text("size,time_us\n# a remark\n#N/A,7\n1024,5\n#2048,6\n")
        self.assertIn("2 rows left out for starting with #: line 3, 5",
                      self.call("collsim triage a100 log -c allreduce").stderr)
        (self.folder / "links").write_text("a,b,1Gbps\n#1,a,1Gbps\n")
        self.assertIn("1 row left out for starting with #: line 2",
                      self.call("collsim topo links").stderr)

    def test_a_quoted_cell_may_hold_a_line_break(self):
        (self.folder / "log").write_text(
            'size,remark,time_us\n1024,"was\n4096,""slow"",9\nonce",5\n2048,a 3" fan\n512,,x1\n')
        self.assertIn("line 6: time", self.call("collsim triage a100 log", status=2).stderr)
        (self.folder / "log").write_text(self.read("log").replace("x1", "4"))
        rows = self.report("triage a100 log -c allreduce")["results"]
        self.assertEqual({row["size_bytes"]: row["measured_us"] for row in rows}, {512: 4, 1024: 5})


if __name__ == "__main__":
    unittest.main()
