"""The files of sweeps store the fingerprints of rules, so the fingerprint of an unchanged rule must never change."""

from explorer.kit import Rule
from explorer.model.program.builder import Builder
from explorer.model.rule import fingerprint


class Repeated(Rule):
    """This rule does not multiply. It records a temporary, a loop, a procedure and passes, for the digest to see."""

    name = "REPEATED"

    def record(self, r, settings):
        step = Builder()
        step.add(step.argument("x", 1), step.argument("y", 1, read_only=True))
        temporary = r.temporary(1)
        r.copy(temporary, r.a.part(0, 1))
        with r.loop(2) as loop:
            r.run(step.procedure("add", "Add y to x.", "add"), r.c.moving(loop, 1), temporary)


def test_a_stored_fingerprint_stays_valid():
    assert fingerprint(Repeated()) == "2ec37aef5e94866f063faebabf322bb4ca0c4eccde12b00a540b7f8aa99dddf9"
