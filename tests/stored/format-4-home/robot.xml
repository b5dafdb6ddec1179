<mujoco model="go2">
  <!-- Unitree Go2, from the maker's figures. Each calf's inertia includes its foot. -->
  <compiler angle="radian"/>
  <option timestep="0.001"/>

  <default>
    <joint armature="0.01" damping="0.01" frictionloss="0.2"/>
    <geom material="shell" friction="1"/>
    <position kp="23" kv="0.6"/>
    <default class="hip">
      <joint axis="1 0 0" range="-1.0472 1.0472"/>
      <position forcerange="-23.7 23.7"/>
    </default>
    <default class="thigh">
      <joint axis="0 1 0" range="-1.5708 3.4907"/>
      <position forcerange="-23.7 23.7"/>
    </default>
    <default class="calf">
      <joint axis="0 1 0" range="-2.7227 -0.83776"/>
      <position forcerange="-45.43 45.43"/>
    </default>
    <default class="foot">
      <geom size="0.022" pos="0 0 -0.213" priority="1" material="dark"/>
    </default>
    <default class="trim">
      <geom contype="0" conaffinity="0" group="2" material="dark"/>
    </default>
  </default>

  <asset>
    <material name="shell" rgba="0.68 0.7 0.74 1"/>
    <material name="dark" rgba="0.1 0.1 0.11 1"/>
  </asset>

  <custom>
    <!-- rad/s, from hip to calf: a motor gives no driving torque beyond its speed limit. -->
    <numeric name="speed_limits" data="30.1 30.1 15.7"/>
  </custom>

  <worldbody>
    <light pos="0 0 2" directional="true"/>
    <geom name="floor" type="plane" size="0 0 0.05" rgba="0.55 0.5 0.45 1"/>
    <body name="trunk" pos="0 0 0.287">
      <freejoint/>
      <inertial mass="6.921" pos="0.0211 0 -0.0054" diaginertia="0.02448 0.09808 0.107"/>
      <geom name="body" type="box" size="0.135 0.09 0.057"/>
      <geom name="spine" type="box" size="0.245 0.035 0.04" pos="0 0 0.015"/>
      <geom name="head" class="trim" type="ellipsoid" size="0.075 0.055 0.055" pos="0.265 0 0.005" material="shell"/>
      <geom name="visor" class="trim" type="capsule" size="0.012" fromto="0.325 -0.015 0.02 0.325 0.015 0.02"/>
      <body name="FR_hip" pos="0.1934 -0.0465 0">
        <inertial mass="0.678" pos="-0.0054 -0.0019 0" diaginertia="0.00048 0.000884 0.000596"/>
        <joint name="FR_hip_joint" class="hip"/>
        <geom class="trim" type="cylinder" size="0.042" fromto="0 -0.03 0 0 -0.075 0"/>
        <body name="FR_thigh" pos="0 -0.0955 0">
          <inertial mass="1.152" pos="-0.0037 0.0223 -0.0327" diaginertia="0.00584 0.0058 0.00103"/>
          <joint name="FR_thigh_joint" class="thigh"/>
          <geom class="trim" type="cylinder" size="0.04" fromto="0 -0.018 0 0 0.018 0" material="shell"/>
          <geom type="capsule" size="0.017" fromto="0 0 -0.02 0 0 -0.208"/>
          <body name="FR_calf" pos="0 0 -0.213">
            <inertial mass="0.194" pos="0.0044 0 -0.1352" diaginertia="0.001395 0.001416 4.35e-05"/>
            <joint name="FR_calf_joint" class="calf"/>
            <geom type="capsule" size="0.009" fromto="0 0 0 0 0 -0.19" material="dark"/>
            <geom name="FR" class="foot"/>
          </body>
        </body>
      </body>
      <body name="FL_hip" pos="0.1934 0.0465 0">
        <inertial mass="0.678" pos="-0.0054 0.0019 0" diaginertia="0.00048 0.000884 0.000596"/>
        <joint name="FL_hip_joint" class="hip"/>
        <geom class="trim" type="cylinder" size="0.042" fromto="0 0.03 0 0 0.075 0"/>
        <body name="FL_thigh" pos="0 0.0955 0">
          <inertial mass="1.152" pos="-0.0037 -0.0223 -0.0327" diaginertia="0.00584 0.0058 0.00103"/>
          <joint name="FL_thigh_joint" class="thigh"/>
          <geom class="trim" type="cylinder" size="0.04" fromto="0 -0.018 0 0 0.018 0" material="shell"/>
          <geom type="capsule" size="0.017" fromto="0 0 -0.02 0 0 -0.208"/>
          <body name="FL_calf" pos="0 0 -0.213">
            <inertial mass="0.194" pos="0.0044 0 -0.1352" diaginertia="0.001395 0.001416 4.35e-05"/>
            <joint name="FL_calf_joint" class="calf"/>
            <geom type="capsule" size="0.009" fromto="0 0 0 0 0 -0.19" material="dark"/>
            <geom name="FL" class="foot"/>
          </body>
        </body>
      </body>
      <body name="RR_hip" pos="-0.1934 -0.0465 0">
        <inertial mass="0.678" pos="0.0054 -0.0019 0" diaginertia="0.00048 0.000884 0.000596"/>
        <joint name="RR_hip_joint" class="hip"/>
        <geom class="trim" type="cylinder" size="0.042" fromto="0 -0.03 0 0 -0.075 0"/>
        <body name="RR_thigh" pos="0 -0.0955 0">
          <inertial mass="1.152" pos="-0.0037 0.0223 -0.0327" diaginertia="0.00584 0.0058 0.00103"/>
          <joint name="RR_thigh_joint" class="thigh" range="-0.5236 4.5379"/>
          <geom class="trim" type="cylinder" size="0.04" fromto="0 -0.018 0 0 0.018 0" material="shell"/>
          <geom type="capsule" size="0.017" fromto="0 0 -0.02 0 0 -0.208"/>
          <body name="RR_calf" pos="0 0 -0.213">
            <inertial mass="0.194" pos="0.0044 0 -0.1352" diaginertia="0.001395 0.001416 4.35e-05"/>
            <joint name="RR_calf_joint" class="calf"/>
            <geom type="capsule" size="0.009" fromto="0 0 0 0 0 -0.19" material="dark"/>
            <geom name="RR" class="foot"/>
          </body>
        </body>
      </body>
      <body name="RL_hip" pos="-0.1934 0.0465 0">
        <inertial mass="0.678" pos="0.0054 0.0019 0" diaginertia="0.00048 0.000884 0.000596"/>
        <joint name="RL_hip_joint" class="hip"/>
        <geom class="trim" type="cylinder" size="0.042" fromto="0 0.03 0 0 0.075 0"/>
        <body name="RL_thigh" pos="0 0.0955 0">
          <inertial mass="1.152" pos="-0.0037 -0.0223 -0.0327" diaginertia="0.00584 0.0058 0.00103"/>
          <joint name="RL_thigh_joint" class="thigh" range="-0.5236 4.5379"/>
          <geom class="trim" type="cylinder" size="0.04" fromto="0 -0.018 0 0 0.018 0" material="shell"/>
          <geom type="capsule" size="0.017" fromto="0 0 -0.02 0 0 -0.208"/>
          <body name="RL_calf" pos="0 0 -0.213">
            <inertial mass="0.194" pos="0.0044 0 -0.1352" diaginertia="0.001395 0.001416 4.35e-05"/>
            <joint name="RL_calf_joint" class="calf"/>
            <geom type="capsule" size="0.009" fromto="0 0 0 0 0 -0.19" material="dark"/>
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
    <key name="home" qpos="0 0 0.287 1 0 0 0 0 0.9 -1.8 0 0.9 -1.8 0 0.9 -1.8 0 0.9 -1.8"
      ctrl="0.09 0.92 -1.56 -0.09 0.92 -1.56 0.11 0.92 -1.53 -0.11 0.92 -1.53"/>
  </keyframe>
</mujoco>
