<mujoco model="aibo">
  <!-- A stand-in for Sony's aibo ERS-1000: its 2.2 kg and overall size, the ERS-7's legs, and estimates for the rest. -->
  <compiler angle="radian"/>
  <option timestep="0.001"/>

  <default>
    <joint armature="0.001" damping="0.01" axis="0 1 0"/>
    <geom material="shell" friction="0.55" solref="0.01 1"/>
    <position kp="5" kv="0.04" forcerange="-1 1"/>
    <default class="pitch">
      <joint range="-1.6 1.6"/>
    </default>
    <default class="roll">
      <joint range="-0.2 1"/>
    </default>
    <default class="ankle"/>
    <default class="foot">
      <geom size="0.012" pos="0 0 -0.067" priority="1" material="dark"/>
    </default>
    <default class="trim">
      <geom contype="0" conaffinity="0" group="2" material="dark"/>
    </default>
  </default>

  <asset>
    <material name="shell" rgba="0.95 0.94 0.9 1"/>
    <material name="dark" rgba="0.3 0.2 0.15 1"/>
  </asset>

  <worldbody>
    <light pos="0 0 2" directional="true"/>
    <geom name="floor" type="plane" size="0 0 0.05" rgba="0.55 0.5 0.45 1"/>
    <body name="trunk" pos="0 0 0.132">
      <freejoint/>
      <inertial mass="1.4" pos="0.01 0 0.03" diaginertia="0.004 0.009 0.007"/>
      <geom name="body" type="capsule" size="0.042" fromto="-0.06 0 0.012 0.06 0 0.012"/>
      <geom name="head" size="0.043" pos="0.095 0 0.112"/>
      <geom name="neck" class="trim" type="capsule" size="0.022" fromto="0.065 0 0.035 0.085 0 0.09" material="shell"/>
      <geom name="muzzle" class="trim" type="ellipsoid" size="0.036 0.026 0.021" pos="0.13 0 0.097" material="shell"/>
      <geom name="nose" class="trim" size="0.008" pos="0.162 0 0.104"/>
      <geom name="right_eye" class="trim" size="0.009" pos="0.125 -0.019 0.125"/>
      <geom name="left_eye" class="trim" size="0.009" pos="0.125 0.019 0.125"/>
      <geom name="right_ear" class="trim" type="ellipsoid" size="0.018 0.007 0.036" pos="0.085 -0.046 0.105" euler="-0.25 0 0"/>
      <geom name="left_ear" class="trim" type="ellipsoid" size="0.018 0.007 0.036" pos="0.085 0.046 0.105" euler="0.25 0 0"/>
      <geom name="tail" class="trim" type="capsule" size="0.006" fromto="-0.09 0 0.035 -0.13 0 0.085"/>
      <body name="FR_shoulder" pos="0.065 -0.0625 0">
        <inertial mass="0.03" pos="0 0 0" diaginertia="6e-06 6e-06 6e-06"/>
        <joint name="FR_shoulder_pitch" class="pitch"/>
        <geom class="trim" size="0.021" material="shell"/>
        <body name="FR_upper" pos="0 0 0">
          <inertial mass="0.11" pos="0 0 -0.035" diaginertia="6e-05 6e-05 2.5e-05"/>
          <joint name="FR_shoulder_roll" class="roll" axis="-1 0 0"/>
          <geom type="capsule" size="0.016" fromto="0 0 -0.01 0 0 -0.066"/>
          <body name="FR_lower" pos="0 0 -0.07">
            <inertial mass="0.06" pos="0 0 -0.035" diaginertia="3.2e-05 3.2e-05 1e-05"/>
            <joint name="FR_ankle_pitch" class="ankle" range="-2.1 0"/>
            <geom type="capsule" size="0.011" fromto="0 0 0 0 0 -0.052"/>
            <geom name="FR" class="foot"/>
          </body>
        </body>
      </body>
      <body name="FL_shoulder" pos="0.065 0.0625 0">
        <inertial mass="0.03" pos="0 0 0" diaginertia="6e-06 6e-06 6e-06"/>
        <joint name="FL_shoulder_pitch" class="pitch"/>
        <geom class="trim" size="0.021" material="shell"/>
        <body name="FL_upper" pos="0 0 0">
          <inertial mass="0.11" pos="0 0 -0.035" diaginertia="6e-05 6e-05 2.5e-05"/>
          <joint name="FL_shoulder_roll" class="roll" axis="1 0 0"/>
          <geom type="capsule" size="0.016" fromto="0 0 -0.01 0 0 -0.066"/>
          <body name="FL_lower" pos="0 0 -0.07">
            <inertial mass="0.06" pos="0 0 -0.035" diaginertia="3.2e-05 3.2e-05 1e-05"/>
            <joint name="FL_ankle_pitch" class="ankle" range="-2.1 0"/>
            <geom type="capsule" size="0.011" fromto="0 0 0 0 0 -0.052"/>
            <geom name="FL" class="foot"/>
          </body>
        </body>
      </body>
      <body name="RR_shoulder" pos="-0.065 -0.0625 0">
        <inertial mass="0.03" pos="0 0 0" diaginertia="6e-06 6e-06 6e-06"/>
        <joint name="RR_shoulder_pitch" class="pitch"/>
        <geom class="trim" size="0.021" material="shell"/>
        <body name="RR_upper" pos="0 0 0">
          <inertial mass="0.11" pos="0 0 -0.035" diaginertia="6e-05 6e-05 2.5e-05"/>
          <joint name="RR_shoulder_roll" class="roll" axis="-1 0 0"/>
          <geom type="capsule" size="0.016" fromto="0 0 -0.01 0 0 -0.066"/>
          <body name="RR_lower" pos="0 0 -0.07">
            <inertial mass="0.06" pos="0 0 -0.035" diaginertia="3.2e-05 3.2e-05 1e-05"/>
            <joint name="RR_ankle_pitch" class="ankle" range="0 2.1"/>
            <geom type="capsule" size="0.011" fromto="0 0 0 0 0 -0.052"/>
            <geom name="RR" class="foot"/>
          </body>
        </body>
      </body>
      <body name="RL_shoulder" pos="-0.065 0.0625 0">
        <inertial mass="0.03" pos="0 0 0" diaginertia="6e-06 6e-06 6e-06"/>
        <joint name="RL_shoulder_pitch" class="pitch"/>
        <geom class="trim" size="0.021" material="shell"/>
        <body name="RL_upper" pos="0 0 0">
          <inertial mass="0.11" pos="0 0 -0.035" diaginertia="6e-05 6e-05 2.5e-05"/>
          <joint name="RL_shoulder_roll" class="roll" axis="1 0 0"/>
          <geom type="capsule" size="0.016" fromto="0 0 -0.01 0 0 -0.066"/>
          <body name="RL_lower" pos="0 0 -0.07">
            <inertial mass="0.06" pos="0 0 -0.035" diaginertia="3.2e-05 3.2e-05 1e-05"/>
            <joint name="RL_ankle_pitch" class="ankle" range="0 2.1"/>
            <geom type="capsule" size="0.011" fromto="0 0 0 0 0 -0.052"/>
            <geom name="RL" class="foot"/>
          </body>
        </body>
      </body>
    </body>
  </worldbody>

  <actuator>
    <position name="FR_shoulder_pitch" joint="FR_shoulder_pitch" class="pitch"/>
    <position name="FR_shoulder_roll" joint="FR_shoulder_roll" class="roll"/>
    <position name="FR_ankle_pitch" joint="FR_ankle_pitch" class="ankle"/>
    <position name="FL_shoulder_pitch" joint="FL_shoulder_pitch" class="pitch"/>
    <position name="FL_shoulder_roll" joint="FL_shoulder_roll" class="roll"/>
    <position name="FL_ankle_pitch" joint="FL_ankle_pitch" class="ankle"/>
    <position name="RR_shoulder_pitch" joint="RR_shoulder_pitch" class="pitch"/>
    <position name="RR_shoulder_roll" joint="RR_shoulder_roll" class="roll"/>
    <position name="RR_ankle_pitch" joint="RR_ankle_pitch" class="ankle"/>
    <position name="RL_shoulder_pitch" joint="RL_shoulder_pitch" class="pitch"/>
    <position name="RL_shoulder_roll" joint="RL_shoulder_roll" class="roll"/>
    <position name="RL_ankle_pitch" joint="RL_ankle_pitch" class="ankle"/>
  </actuator>

  <keyframe>
    <key name="home" qpos="0 0 0.132 1 0 0 0 0.5 0.05 -1 0.5 0.05 -1 -0.5 0.05 1 -0.5 0.05 1"
      ctrl="0.5 0.05 -1 0.5 0.05 -1 -0.5 0.05 1 -0.5 0.05 1"/>
  </keyframe>
</mujoco>
