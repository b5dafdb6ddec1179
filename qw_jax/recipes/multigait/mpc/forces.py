"""The quadratic programme: ground forces that steer a single rigid body along a reference."""

import numpy as np
import osqp
from scipy import sparse

from qw_jax.recipes.multigait.mpc.body import cross_matrix
from qw_jax.recipes.multigait.mpc.settings import MpcSettings

GRAVITY_M_S2 = 9.81
MOST_LOAD = 2.0  # on one foot, in body weights


class ForcePlanner:
    """A state is roll, pitch and yaw, position, angular velocity and velocity. Angles are taken to be small."""

    def __init__(self, mass_kg: float, settings: MpcSettings) -> None:
        self._mass_kg, self._settings = mass_kg, settings
        self._solvers = dict[int, osqp.OSQP]()  # by the number of forces, since OSQP keeps its problem's shape
        self.times_s = settings.step_s * np.arange(1, settings.horizon + 1)
        since_s = np.subtract.outer(self.times_s, self.times_s) + settings.step_s / 2
        # What an acceleration held for step j has added to position, and to velocity, by the end of step i.
        effects = settings.step_s * np.stack([since_s.clip(0), since_s > 0])
        self._effects, self._weights = effects, np.reshape(settings.state_weights, (2, 6))
        self._coupling = np.einsum("oij,oik,oa->ajk", effects, effects, self._weights)

    def plan(
        self, state: np.ndarray, reference: np.ndarray, inertia: np.ndarray, levers: np.ndarray, stance: np.ndarray
    ) -> np.ndarray:
        """The force on each foot at each step, (horizon, 4, 3) in newtons.

        `reference` is the wanted state after each step, `stance` says which feet stand during it, and `levers` are
        the feet from the centre of mass.
        """
        weight_n, steps = self._mass_kg * GRAVITY_M_S2, np.nonzero(stance)[0].repeat(3)
        turning = np.linalg.solve(inertia, cross_matrix(levers[stance]).transpose(1, 0, 2).reshape(3, -1))
        # The unknowns are the standing feet's forces in body weights; each column is the acceleration from one.
        pushes = weight_n * np.vstack([turning, np.tile(np.eye(3), len(steps) // 3) / self._mass_kg])

        times, fall = self.times_s[:, None], np.array([0, 0, 0, 0, 0, -GRAVITY_M_S2])
        unpushed = np.hstack([state[:6] + state[6:] * times + fall * times**2 / 2, state[6:] + fall * times])
        errors = (unpushed - reference).reshape(-1, 2, 6) * self._weights
        gradient = (np.einsum("oij,ioa->aj", self._effects, errors)[:, steps] * pushes).sum(axis=0)
        hessian = np.einsum("ajk,aj,ak->jk", self._coupling[:, steps][:, :, steps], pushes, pushes)
        hessian += self._settings.force_weight * weight_n**2 * np.eye(len(steps))

        forces = np.zeros((*stance.shape, 3))
        forces[stance] = weight_n * self._solve(hessian, gradient).reshape(-1, 3)
        return forces

    def _solve(self, hessian: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        size, mu = len(gradient), self._settings.friction
        lower = np.tri(size, dtype=bool)  # by symmetry, the upper triangle column by column, as OSQP stores it
        if size in self._solvers:
            self._solvers[size].update(Px=hessian[lower], q=gradient)
        else:
            upper = sparse.csc_matrix(lower.T, dtype=float)
            upper.data = hessian[lower]
            pyramid = np.array([[1, 0, mu], [-1, 0, mu], [0, 1, mu], [0, -1, mu], [0, 0, 1]])
            limits = sparse.csc_matrix(np.kron(np.eye(size // 3), pyramid))
            most = np.tile([np.inf] * 4 + [MOST_LOAD], size // 3)
            self._solvers[size] = osqp.OSQP(algebra="builtin")
            options = {"eps_abs": 1e-4, "eps_rel": 1e-4, "scaling": 0, "check_termination": 5, "verbose": False}
            self._solvers[size].setup(upper, gradient, limits, np.zeros_like(most), most, **options)
        return self._solvers[size].solve(raise_error=False).x  # short of convergence, it is still the best guess
