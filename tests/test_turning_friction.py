"""The smooth torque against a foot's turning, beside C MuJoCo's elliptic cone with `condim` 6."""

import mujoco
import numpy as np
import pytest

from qw_jax.physics.turning import turning_torque

SPIN_M, ROLL_M, RADIUS_M = 0.02, 0.01, 0.022
BALL = f"""
<mujoco>
  <option cone="elliptic" impratio="100" timestep="0.001"/>
  <worldbody>
    <geom type="plane" size="0 0 1"/>
    <body pos="0 0 {RADIUS_M}">
      <freejoint/>
      <inertial mass="7" pos="0 0 0" diaginertia="5 5 5"/>
      <geom size="{RADIUS_M}" priority="1" condim="6" friction="1 {SPIN_M} {ROLL_M}"/>
    </body>
  </worldbody>
</mujoco>
"""


@pytest.mark.parametrize("rate", [(0, 0, 2), (0, 2, 0), (1, -1.5, 1), (0, 3, -0.7)])
def test_a_rolling_flywheel_meets_the_torque_of_mujocos_own_cone(rate):
    model = mujoco.MjModel.from_xml_string(BALL)
    data, wrench, theirs, ours = mujoco.MjData(model), np.zeros(6), [], []
    data.qvel = [*np.cross(rate, [0, 0, RADIUS_M]), *rate]
    for _ in range(500):
        mujoco.mj_step(model, data)
        if data.ncon:
            mujoco.mj_contactForce(model, data, 0, wrench)
            theirs.append(data.contact.frame[0].reshape(3, 3).T @ wrench[3:])
            ours.append(turning_torque(data.cvel[1, :3], (0, 0, 1), wrench[0], (SPIN_M, ROLL_M)))
    wanted = np.mean(theirs, axis=0)
    assert np.linalg.norm(wanted) > 0.5
    np.testing.assert_allclose(np.mean(ours, axis=0), wanted, atol=0.05 * np.linalg.norm(wanted))
