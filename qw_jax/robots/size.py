"""What suits a robot of a given size: the figures of the shipped robot most like it, scaled by dynamic similarity."""

from dataclasses import dataclass

GRAVITY_M_S2 = 9.81
SMALL_LEG_M = 0.24  # at most; by ratio, midway between the aibo's legs and the Go2's
ALIKE_SHARE = 0.15  # robots that differ by less count as one size
USUAL_TURN_RAD_S = 0.5  # the yaw rate at which a robot of any size is evaluated
TORQUE_PER_LOAD = 0.62  # the A1's, as are the next two
JOINT_SPEED_RAD_S, A1_LEG_M = 21.0, 0.4


@dataclass(frozen=True)
class Build:
    """A kind of robot. Load is weight times leg length, and inertia is mass times that length squared."""

    leg_length_m: float
    usual_speed_m_s: float
    kp_per_load: float
    kd_per_kp_s: float  # on legs of `A1_LEG_M`
    armature_per_inertia: float


# The aibo's geared servos are far stiffer for its size than the motors of a dog like the A1 or the Go2.
TOY = Build(leg_length_m=0.137, usual_speed_m_s=0.1, kp_per_load=1.7, kd_per_kp_s=0.014, armature_per_inertia=0.024)
DOG = Build(leg_length_m=0.426, usual_speed_m_s=0.5, kp_per_load=0.37, kd_per_kp_s=0.025, armature_per_inertia=0.0045)


@dataclass(frozen=True)
class Size:
    mass_kg: float
    leg_length_m: float

    @property
    def is_small(self) -> bool:
        return self.leg_length_m <= SMALL_LEG_M

    @property
    def _build(self) -> Build:
        return TOY if self.is_small else DOG

    @property
    def length_ratio(self) -> float:
        """Its legs over the aibo's if it is small, else over the Go2's. It is 1 where they are alike."""
        ratio = self.leg_length_m / self._build.leg_length_m
        return 1.0 if abs(ratio - 1) <= ALIKE_SHARE else ratio

    @property
    def usual_speed_m_s(self) -> float:
        """The walking speed at which it is evaluated, and which every recipe that is scaled to it must reach."""
        return round(self._build.usual_speed_m_s * self.length_ratio**0.5, 2)

    @property
    def load_nm(self) -> float:
        return GRAVITY_M_S2 * self.mass_kg * self.leg_length_m

    @property
    def _time_ratio(self) -> float:
        return (self.leg_length_m / A1_LEG_M) ** 0.5

    @property
    def kp(self) -> float:
        return self._build.kp_per_load * self.load_nm

    @property
    def kd(self) -> float:
        return self.kp * self._build.kd_per_kp_s * self._time_ratio

    @property
    def torque_limit_nm(self) -> float:
        return TORQUE_PER_LOAD * self.load_nm

    @property
    def speed_limit_rad_s(self) -> float:
        return JOINT_SPEED_RAD_S / self._time_ratio

    @property
    def armature(self) -> float:
        return self._build.armature_per_inertia * self.mass_kg * self.leg_length_m**2
