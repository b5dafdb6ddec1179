"""The paper's own figures. Those with ≈ were read from its plots by eye."""

from typing import NamedTuple


class Entry(NamedTuple):
    label: str
    level_db: float | None = None  # on the real robot, at about 10 cm/s (Fig. 4)
    ramp_deg: int | None = None
    note: str = ""

    @property
    def text(self) -> str:
        return self.note if self.level_db is None else f"{self.note}{self.level_db} dB, {self.ramp_deg}°"


# By the name of our recipe for each.
CONTROLLERS = {
    "quiet": Entry("Proposed", 22.7, 3),
    "baseline": Entry("RL baseline", 35.9, 7),
    "fixed-pd": Entry("Fixed PD gains", 31.8, 7, "≈"),
    "mild": Entry("Mild penalties only", 30.4, 5, "≈"),
    "strict": Entry("Strict from the start", note="does not walk"),
    "no-switches": Entry("No paw switches", note="does not walk"),
    "wide-friction": Entry("Wider friction", 28.9, 5, "≈"),
    "high-bumps": Entry("Higher bumps", 27.4, 7, "≈"),
    "whisper": Entry("Whisper (ours)", note="not in the paper"),
    "unaided": Entry("Proposed, without our aids", note="not in the paper"),
}
SONY = [Entry("Sony normal", 32.9, 6), Entry("Sony quiet", 26.6, 5, "≈")]

TABLE_III = {
    "touchdown_m_s": {"baseline": 0.417, "quiet": 0.123},
    "joint_acceleration_rad_s2": {"baseline": 114.3, "quiet": 76.7},
    "trunk_acceleration_rad_s2": {"baseline": 57.2, "quiet": 23.7},
}

# Measured speed in cm/s, and level in dB.
FIG_3 = {
    "Proposed": [(5.0, 18.4), (7.1, 22.6), (10.0, 22.7)],
    "RL baseline": [(5.3, 30.1), (7.5, 33.9), (10.8, 35.9)],
    "Sony normal": [(5.6, 27.6), (7.3, 31.3), (10.1, 32.9)],
    "Sony quiet": [(4.5, 23.3), (6.3, 25.4), (9.7, 26.6)],
}
