"""What the commands print fits the screen, agrees with their reports, and explains its marks."""

import json
import re
import shutil
import unittest
from typing import Any

from support import SOURCE, ProgramTest

COLLECTIVES = ("allreduce", "allgather", "reducescatter", "broadcast", "reduce", "alltoall",
               "sendrecv", "gather", "scatter", "alltoallv --matrix experts")
UNITS = {"B": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30}
SIZE = r"(\d+) (B|KiB|MiB|GiB)"
LONG = "a-folder-with-a-long-name/" * 3 + "é" * 110
Row = dict[str, Any]


class Printing(ProgramTest):
    def printed(self, arguments: str) -> str:
        """Returns what the command prints, which must fit 100 columns."""
        text: str = self.call(f"collsim {arguments}").stdout
        self.assertEqual([line for line in text.splitlines() if len(line) > 100], [], arguments)
        return text

    def answer(self, arguments: str) -> tuple[list[str], list[Row]]:
        """Returns the sentences with which `compare` opens, and its report's results."""
        opening = self.printed(f"compare {arguments} --json r.json").split("\n\n")[0]
        return (opening.replace("\n  ", " ").splitlines(),
                json.loads(self.read("r.json"))["results"])


class Width(Printing):
    def test_compare_fits_for_every_collective(self) -> None:
        for collective in COLLECTIVES:
            self.printed(f"compare h100:nodes=2,gpus=2 -c {collective} -s 1000000,64GiB")

    def test_many_sizes_go_to_further_tables_and_none_is_lost(self) -> None:
        text = self.printed("compare a100:1 -a ring -a tree -s 1KiB..8GiB").split("Time in us")[1]
        self.assertEqual(len(re.findall(r"\d[KMG]iB", text)), 24)
        rings = " ".join(re.findall(r"(?m)^ring(.*)", text)).replace("*", "").split()
        rows = self.report("compare a100:1 -a ring -s 1KiB..8GiB")["results"]
        for shown, row in zip(rings, rows, strict=True):
            self.assertAlmostEqual(float(shown) / row["time_us"], 1, delta=1e-3)

    def test_every_command_fits_with_long_names(self) -> None:
        shutil.copytree(SOURCE / "examples", self.folder / LONG)
        fabric = f"{LONG}/h100.json"
        saved = self.report("topo h100:nodes=2,gpus=2")
        (self.folder / fabric).write_text(json.dumps(saved).replace("box", "rack-and-slot-" * 5))
        self.call(f"collsim synth {fabric} --plan {LONG}/plan.json")
        compare = f"compare {fabric} -s 1KiB,1GiB -a ring:channels=1,slices=2,layout=1 -a nccl"
        for command in (
                f"{compare} -a {LONG}/plan.json --explain",
                f"{compare} --profile {LONG}/profile.json",
                f"{compare} --ranks 0,2 --ranks 1,3", f"{compare} --parallel tp=2,dp",
                f"bound {fabric} -c gather", f"predict {fabric} -s 1GiB", f"topo {fabric}", "list",
                f"whatif {fabric} --fail-each link,gpu --upgrade 2 -s 1MiB",
                f"synth {fabric} -s 1MiB", f"tune {fabric} -o tuner.conf",
                f"sweep -f {fabric} -s 1KiB,1GiB -o {LONG}/out",
                f"step h100:4 {LONG}/dense.json --set global_batch=32",
                f"sweep -f h100:4 -w {LONG}/dense.json -o steps",
                f"triage {LONG}/host.xml {LONG}/allreduce.log --nodes 2",
                f"calibrate h100:2 {LONG}/allreduce.log -o profile.json"):
            with self.subTest(command.replace(LONG, "LONG")):
                self.printed(command)


class Answer(Printing):
    def check(self, sentence: str, results: list[Row]) -> list[tuple[int, str]]:
        """Holds a sentence to the report. Returns its sizes, each with what it claims."""
        sizes = []
        for low, low_unit, high, high_unit in re.findall(f"{SIZE}(?: to {SIZE})?", sentence):
            first = int(low) * UNITS[low_unit]
            last = int(high) * UNITS[high_unit] if high else first
            sizes += sorted({row["size_bytes"] for row in results
                             if first <= row["size_bytes"] <= last})
        claim = next(word for word in ("wins", "ties", "times") if f" {word}" in sentence)
        gains, inside = [], []
        for size in sizes:
            rows = {row["algorithm"]: row for row in results if row["size_bytes"] == size}
            nccl = rows.pop("nccl")
            best = min(row["time_us"] for row in rows.values())
            named = [rows[word] for word in re.findall(r"[\w-]+", sentence) if word in rows]
            self.assertAlmostEqual(min(row["time_us"] for row in named) / best, 1, msg=sentence)
            gain = max(row["speedup_over_nccl"] for row in named)
            gains.append(1 / gain if claim == "wins" else gain)
            inside.append(nccl["low_us"] <= best <= nccl["high_us"])
        if claim == "ties":
            self.assertLessEqual(max(abs(gain - 1) for gain in gains), 0.01, sentence)
        else:
            self.assertGreater(min(gains), 1.01, sentence)
            figures = re.findall(r"\d+\.\d+", sentence)
            for figure, gain in ((figures[0], min(gains)), (figures[-1], max(gains))):
                self.assertEqual(figure, f"{gain:.{len(figure.split('.')[1])}f}", sentence)
            self.assertEqual("uncertainty" in sentence, any(inside), sentence)
            self.assertEqual("partly" in sentence, any(inside) and not all(inside), sentence)
        return [(size, claim) for size in sizes]

    def test_it_speaks_of_each_size_once_and_agrees_with_the_report(self) -> None:
        claims = set()
        for arguments in ("a100:2", "h100:1 -s 1KiB..8GiB", "dgx1 -c alltoall",
                          "h100:2 -a ring -a tree -a nccl -s 1GiB,1000,4MiB",
                          "a100:2 -c allgather -s 1MiB",
                          "h100:4 --parallel tp=8,dp -a ring -a nccl -s 1KiB,1GiB"):
            sentences, results = self.answer(arguments)
            self.assertLessEqual(len(sentences), 4, arguments)
            said = [pair for sentence in sentences for pair in self.check(sentence, results)]
            self.assertCountEqual([size for size, _ in said],
                                  {row["size_bytes"] for row in results}, arguments)
            claims |= {claim for _, claim in said}
        self.assertEqual(claims, {"wins", "ties", "times"})

    def test_without_nccl_it_holds_the_fastest_against_the_bound(self) -> None:
        # A ring of four sends 1.5 buffers over a link of 25 GB/s, in six hops of 2 us.
        sentences, _ = self.answer("star:4 -a ring:channels=1,slices=1 -s 1000000")
        self.assertEqual(sentences, [
            "ring:channels=1,slices=1 takes 72.00 us at 1000000 B, where it reaches 83.3% of the "
            "bound.", "NCCL was not simulated; name it with -a nccl to compare with it."])
        sentences, (_, ring) = self.answer("star:4 -a star -a ring -s 1MiB")
        self.assertEqual(sentences[0], f"At 1 MiB, ring is fastest, at "
                                       f"{ring['fraction_of_bound']:.1%} of the bound.")

    def test_one_rank_has_no_winner(self) -> None:
        self.assertEqual(self.answer("a100:gpus=1 -s 1KiB")[0],
                         ["There is nothing to compare, since a single rank sends nothing."])


class Bottlenecks(Printing):
    def test_each_is_said_only_of_parts_that_are_alike(self) -> None:
        weak_nic = "a100:4 --edit fail:nic=box1.nic0"
        for arguments, expected in (
                ("a100:2", "each GPU's own links: 325 GB/s"),
                ("a100:2 -c allgather", "each GPU's own links: 325 GB/s"),
                ("a100:2 -c allgather --edit fail:nic=box1.nic0",
                 "the nvlink link from box1.nvswitch to box1.gpu0: 300 GB/s"),
                ("a100:2 -c gather", "the nvlink and pcie links into box0.gpu0: 325 GB/s"),
                ("a100:4", "each host's 8 net links: 200 GB/s"),
                (weak_nic, "the links out of each host: 175 to 200 GB/s, the least at box1"),
                (f"{weak_nic} -c allgather", "the 7 net links into box1: 175 GB/s"),
                ("h100:2+a100:2 -c allgather", "the 8 net links into box2: 200 GB/s"),
                ("h100:nodes=4,sites=2", "the net link from site0.router to site1.router, the only "
                                         "way out of box0 and box1: 200 GB/s")):
            self.assertEqual(self.report(f"bound {arguments}")["bound"]["description"], expected)


class Legends(Printing):
    def test_a_legend_appears_with_its_mark_and_never_without(self) -> None:
        marks = {r"\d\*": r"\* marks", r"\d!": "! marks", r"\^\d": r"(?m)^\^ ",
                 r"=\d+\W": "(?m)^= ", r"~\d": "(?m)^~ ", r"<\d": "(?m)^< "}
        seen = set()
        for command in ("compare a100:1 -a ring -s 1KiB", "compare h100:1 -a ring -a nccl -s 1KiB",
                        "compare h100:1 -a ring -a nccl -s 8GiB", "compare h100:64 -a nccl -s 1GiB",
                        "predict h100 -s 1KiB", "predict h100 -s 8GiB", "predict h100:64 -s 1GiB",
                        "triage h100:2 examples/allreduce.log", "whatif star:4",
                        "triage a100:2 examples/allreduce.log", "whatif dgx1 --bound-only",
                        "whatif h100:16 -c alltoall --upgrade 2 --bound-only"):
            text = self.printed(command)
            cells = re.sub(r"\w=", "", text)  # options are no marks
            for mark, legend in marks.items():
                shown = bool(re.search(mark, cells))
                self.assertEqual(bool(re.search(legend, text)), shown, f"{command}: {mark}")
                seen |= {(command.split()[0], mark)} if shown else set()
        self.assertLessEqual({("compare", r"\d\*"), ("compare", r"\^\d"), ("compare", r"=\d+\W"),
                              ("predict", r"\d!"), ("triage", r"\d!"), ("whatif", r"<\d")}, seen)


if __name__ == "__main__":
    unittest.main()
