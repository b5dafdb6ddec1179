<mujoco model="a1">
  <!-- Unitree A1, from the maker's figures. Each calf's inertia includes its foot. -->
  <compiler angle="radian"/>
  <option timestep="0.001"/>

  <default>
    <joint armature="0.01" damping="0.01" frictionloss="0.2"/>
    <geom material="shell" friction="1"/>
    <position kp="20" kv="0.5"/>
    <default class="hip">
      <joint axis="1 0 0" range="-0.803 0.803"/>
      <position forcerange="-33.5 33.5"/>
    </default>
    <default class="thigh">
      <joint axis="0 1 0" range="-1.047 4.189"/>
      <position forcerange="-33.5 33.5"/>
    </default>
    <default class="calf">
      <joint axis="0 1 0" range="-2.697 -0.916"/>
      <position forcerange="-33.5 33.5"/>
    </default>
    <default class="foot">
      <geom size="0.02" pos="0 0 -0.2" priority="1" material="dark"/>
    </default>
    <default class="trim">
      <geom contype="0" conaffinity="0" group="2" material="dark"/>
    </default>
  </default>

  <asset>
    <material name="shell" rgba="0.35 0.37 0.4 1"/>
    <material name="dark" rgba="0.1 0.1 0.11 1"/>
  </asset>

  <custom>
    <!-- rad/s, from hip to calf: a motor gives no driving torque beyond its speed limit. -->
    <numeric name="speed_limits" data="21 21 21"/>
  </custom>

  <worldbody>
    <light pos="0 0 2" directional="true"/>
    <geom name="floor" type="plane" size="0 0 0.05" rgba="0.55 0.5 0.45 1"/>
    <body name="trunk" pos="0 0 0.269">
      <freejoint/>
      <inertial mass="6" pos="0 0 0" diaginertia="0.01585 0.0378 0.04565"/>
      <geom name="body" type="box" size="0.125 0.085 0.055"/>
      <geom name="spine" type="box" size="0.2305 0.03 0.035" pos="0 0 0.015"/>
      <geom name="head" class="trim" type="ellipsoid" size="0.05 0.05 0.04" pos="0.2355 0 0.02" material="shell"/>
      <geom name="visor" class="trim" type="capsule" size="0.012" fromto="0.2705 -0.02 0.028 0.2705 0.02 0.028"/>
      <body name="FR_hip" pos="0.1805 -0.047 0">
        <inertial mass="0.696" pos="-0.0033 -0.0006 0" diaginertia="0.000469 0.000807 0.000553"/>
        <joint name="FR_hip_joint" class="hip"/>
        <geom class="trim" type="cylinder" size="0.042" fromto="0 -0.0238 0 0 -0.0638 0"/>
        <body name="FR_thigh" pos="0 -0.0838 0">
          <inertial mass="1.013" pos="-0.0032 0.0223 -0.0273" diaginertia="0.00553 0.00514 0.00137"/>
          <joint name="FR_thigh_joint" class="thigh"/>
          <geom class="trim" type="cylinder" size="0.04" fromto="0 -0.018 0 0 0.018 0" material="shell"/>
          <geom type="capsule" size="0.017" fromto="0 0 -0.02 0 0 -0.195"/>
          <body name="FR_calf" pos="0 0 -0.2">
            <inertial mass="0.226" pos="0.0047 0 -0.13198" diaginertia="0.00339 0.0034 4.38e-05"/>
            <joint name="FR_calf_joint" class="calf"/>
            <geom type="capsule" size="0.009" fromto="0 0 0 0 0 -0.18" material="dark"/>
            <geom name="FR" class="foot"/>
          </body>
        </body>
      </body>
      <body name="FL_hip" pos="0.1805 0.047 0">
        <inertial mass="0.696" pos="-0.0033 0.0006 0" diaginertia="0.000469 0.000807 0.000553"/>
        <joint name="FL_hip_joint" class="hip"/>
        <geom class="trim" type="cylinder" size="0.042" fromto="0 0.0238 0 0 0.0638 0"/>
        <body name="FL_thigh" pos="0 0.0838 0">
          <inertial mass="1.013" pos="-0.0032 -0.0223 -0.0273" diaginertia="0.00553 0.00514 0.00137"/>
          <joint name="FL_thigh_joint" class="thigh"/>
          <geom class="trim" type="cylinder" size="0.04" fromto="0 -0.018 0 0 0.018 0" material="shell"/>
          <geom type="capsule" size="0.017" fromto="0 0 -0.02 0 0 -0.195"/>
          <body name="FL_calf" pos="0 0 -0.2">
            <inertial mass="0.226" pos="0.0047 0 -0.13198" diaginertia="0.00339 0.0034 4.38e-05"/>
            <joint name="FL_calf_joint" class="calf"/>
            <geom type="capsule" size="0.009" fromto="0 0 0 0 0 -0.18" material="dark"/>
            <geom name="FL" class="foot"/>
          </body>
        </body>
      </body>
      <body name="RR_hip" pos="-0.1805 -0.047 0">
        <inertial mass="0.696" pos="0.0033 -0.0006 0" diaginertia="0.000469 0.000807 0.000553"/>
        <joint name="RR_hip_joint" class="hip"/>
        <geom class="trim" type="cylinder" size="0.042" fromto="0 -0.0238 0 0 -0.0638 0"/>
        <body name="RR_thigh" pos="0 -0.0838 0">
          <inertial mass="1.013" pos="-0.0032 0.0223 -0.0273" diaginertia="0.00553 0.00514 0.00137"/>
          <joint name="RR_thigh_joint" class="thigh"/>
          <geom class="trim" type="cylinder" size="0.04" fromto="0 -0.018 0 0 0.018 0" material="shell"/>
          <geom type="capsule" size="0.017" fromto="0 0 -0.02 0 0 -0.195"/>
          <body name="RR_calf" pos="0 0 -0.2">
            <inertial mass="0.226" pos="0.0047 0 -0.13198" diaginertia="0.00339 0.0034 4.38e-05"/>
            <joint name="RR_calf_joint" class="calf"/>
            <geom type="capsule" size="0.009" fromto="0 0 0 0 0 -0.18" material="dark"/>
            <geom name="RR" class="foot"/>
          </body>
        </body>
      </body>
      <body name="RL_hip" pos="-0.1805 0.047 0">
        <inertial mass="0.696" pos="0.0033 0.0006 0" diaginertia="0.000469 0.000807 0.000553"/>
        <joint name="RL_hip_joint" class="hip"/>
        <geom class="trim" type="cylinder" size="0.042" fromto="0 0.0238 0 0 0.0638 0"/>
        <body name="RL_thigh" pos="0 0.0838 0">
          <inertial mass="1.013" pos="-0.0032 -0.0223 -0.0273" diaginertia="0.00553 0.00514 0.00137"/>
          <joint name="RL_thigh_joint" class="thigh"/>
          <geom class="trim" type="cylinder" size="0.04" fromto="0 -0.018 0 0 0.018 0" material="shell"/>
          <geom type="capsule" size="0.017" fromto="0 0 -0.02 0 0 -0.195"/>
          <body name="RL_calf" pos="0 0 -0.2">
            <inertial mass="0.226" pos="0.0047 0 -0.13198" diaginertia="0.00339 0.0034 4.38e-05"/>
            <joint name="RL_calf_joint" class="calf"/>
            <geom type="capsule" size="0.009" fromto="0 0 0 0 0 -0.18" material="dark"/>
            <geom name="RL" class="foot"/>
          </body>
        </body>
      </body>
    </body>
  </worldbody>

  <actuator>
    <position name="FR_hip" joint="FR_hip_joint" class="hip"/>
    <position name="FR_thigh" joint="FR_thigh_joint" class="thigh"/>
    <position name="FR_calf" joint="FR_calf_joint" class="calf"/>
    <position name="FL_hip" joint="FL_hip_joint" class="hip"/>
    <position name="FL_thigh" joint="FL_thigh_joint" class="thigh"/>
    <position name="FL_calf" joint="FL_calf_joint" class="calf"/>
    <position name="RR_hip" joint="RR_hip_joint" class="hip"/>
    <position name="RR_thigh" joint="RR_thigh_joint" class="thigh"/>
    <position name="RR_calf" joint="RR_calf_joint" class="calf"/>
    <position name="RL_hip" joint="RL_hip_joint" class="hip"/>
    <position name="RL_thigh" joint="RL_thigh_joint" class="thigh"/>
    <position name="RL_calf" joint="RL_calf_joint" class="calf"/>
  </actuator>

  <keyframe>
    <!-- The targets lead the pose by as much as the robot's weight bends each servo. -->
    <key name="home" qpos="0 0 0.269 1 0 0 0 0 0.9 -1.8 0 0.9 -1.8 0 0.9 -1.8 0 0.9 -1.8"
      ctrl="0.09 0.92 -1.56 -0.09 0.92 -1.56 0.11 0.92 -1.53 -0.11 0.92 -1.53"/>
  </keyframe>
</mujoco>
