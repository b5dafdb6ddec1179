"""The convex MPC as a subject of evaluation."""

from qw_jax.evaluation.evaluator import Driven, Evaluator
from qw_jax.evaluation.jobs import PolicySpec
from qw_jax.recipes.multigait.mpc.controller import ConvexMpc
from qw_jax.robots.robot import load_robot


class MpcSpec(PolicySpec):
    """The convex MPC in a policy's place. `source` names the robot that it drives."""

    def evaluator(self) -> Evaluator:
        robot = load_robot(self.source)
        return Evaluator(Driven(robot, ConvexMpc(robot)), self.seed, self.conditions, threads=1)
