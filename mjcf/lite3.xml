<mujoco model="lite3">
  <!-- DEEP Robotics Jueying Lite3, from the maker's figures. Each calf's inertia includes its foot. -->
  <compiler angle="radian"/>
  <option timestep="0.001"/>

  <default>
    <joint armature="0.01" damping="0.01" frictionloss="0.2"/>
    <geom material="shell" friction="1"/>
    <position kp="30" kv="1"/>
    <default class="hip">
      <joint axis="-1 0 0" range="-0.523 0.523"/>
      <position forcerange="-24 24"/>
    </default>
    <default class="thigh">
      <joint axis="0 -1 0" range="-2.67 0.314"/>
      <position forcerange="-24 24"/>
    </default>
    <default class="calf">
      <joint axis="0 -1 0" range="0.524 2.792"/>
      <position forcerange="-36 36"/>
    </default>
    <default class="foot">
      <geom size="0.022" pos="0 0 -0.21012" priority="1" material="dark"/>
    </default>
    <default class="trim">
      <geom contype="0" conaffinity="0" group="2" material="dark"/>
    </default>
  </default>

  <asset>
    <material name="shell" rgba="0.85 0.87 0.9 1"/>
    <material name="dark" rgba="0.12 0.13 0.16 1"/>
  </asset>

  <custom>
    <!-- rad/s, from hip to calf: a motor gives no driving torque beyond its speed limit. -->
    <numeric name="speed_limits" data="26.2 26.2 17.3"/>
  </custom>

  <worldbody>
    <light pos="0 0 2" directional="true"/>
    <geom name="floor" type="plane" size="0 0 0.05" rgba="0.55 0.5 0.45 1"/>
    <body name="trunk" pos="0 0 0.349">
      <freejoint/>
      <inertial mass="5.6056" pos="0 0 0" diaginertia="0.02456 0.05518 0.07016"/>
      <geom name="body" type="box" size="0.12 0.09 0.055"/>
      <geom name="spine" type="box" size="0.2245 0.03 0.035" pos="0 0 0.015"/>
      <geom name="head" class="trim" type="ellipsoid" size="0.05 0.05 0.04" pos="0.2295 0 0.02" material="shell"/>
      <geom name="visor" class="trim" type="capsule" size="0.012" fromto="0.2645 -0.02 0.028 0.2645 0.02 0.028"/>
      <body name="FL_hip" pos="0.1745 0.062 0">
        <inertial mass="0.55" pos="-0.006 -0.0067 0.0003" diaginertia="0.000395 0.000403 0.000447"/>
        <joint name="FL_HipX_joint" class="hip"/>
        <geom class="trim" type="cylinder" size="0.042" fromto="0 0.03735 0 0 0.07735 0"/>
        <body name="FL_thigh" pos="0 0.09735 0">
          <inertial mass="0.86" pos="-0.0039 -0.0146 -0.0251" diaginertia="0.00574 0.00496 0.00144"/>
          <joint name="FL_HipY_joint" class="thigh"/>
          <geom class="trim" type="cylinder" size="0.04" fromto="0 -0.018 0 0 0.018 0" material="shell"/>
          <geom type="capsule" size="0.017" fromto="0 0 -0.02 0 0 -0.195"/>
          <body name="FL_calf" pos="0 0 -0.2">
            <inertial mass="0.173" pos="0.00575 0 -0.13183" diaginertia="0.00103 0.00105 3.59e-05"/>
            <joint name="FL_Knee_joint" class="calf"/>
            <geom type="capsule" size="0.009" fromto="0 0 0 0 0 -0.19012" material="dark"/>
            <geom name="FL" class="foot"/>
          </body>
        </body>
      </body>
      <body name="FR_hip" pos="0.1745 -0.062 0">
        <inertial mass="0.55" pos="-0.006 0.0067 0.0003" diaginertia="0.000395 0.000403 0.000447"/>
        <joint name="FR_HipX_joint" class="hip"/>
        <geom class="trim" type="cylinder" size="0.042" fromto="0 -0.03735 0 0 -0.07735 0"/>
        <body name="FR_thigh" pos="0 -0.09735 0">
          <inertial mass="0.86" pos="-0.0039 0.0146 -0.0251" diaginertia="0.00574 0.00496 0.00144"/>
          <joint name="FR_HipY_joint" class="thigh"/>
          <geom class="trim" type="cylinder" size="0.04" fromto="0 -0.018 0 0 0.018 0" material="shell"/>
          <geom type="capsule" size="0.017" fromto="0 0 -0.02 0 0 -0.195"/>
          <body name="FR_calf" pos="0 0 -0.2">
            <inertial mass="0.173" pos="0.00575 0 -0.13183" diaginertia="0.00103 0.00105 3.59e-05"/>
            <joint name="FR_Knee_joint" class="calf"/>
            <geom type="capsule" size="0.009" fromto="0 0 0 0 0 -0.19012" material="dark"/>
            <geom name="FR" class="foot"/>
          </body>
        </body>
      </body>
      <body name="HL_hip" pos="-0.1745 0.062 0">
        <inertial mass="0.55" pos="0.006 -0.0067 0.0003" diaginertia="0.000395 0.000403 0.000447"/>
        <joint name="HL_HipX_joint" class="hip"/>
        <geom class="trim" type="cylinder" size="0.042" fromto="0 0.03735 0 0 0.07735 0"/>
        <body name="HL_thigh" pos="0 0.09735 0">
          <inertial mass="0.86" pos="-0.0039 -0.0146 -0.0251" diaginertia="0.00574 0.00496 0.00144"/>
          <joint name="HL_HipY_joint" class="thigh"/>
          <geom class="trim" type="cylinder" size="0.04" fromto="0 -0.018 0 0 0.018 0" material="shell"/>
          <geom type="capsule" size="0.017" fromto="0 0 -0.02 0 0 -0.195"/>
          <body name="HL_calf" pos="0 0 -0.2">
            <inertial mass="0.173" pos="0.00575 0 -0.13183" diaginertia="0.00103 0.00105 3.59e-05"/>
            <joint name="HL_Knee_joint" class="calf"/>
            <geom type="capsule" size="0.009" fromto="0 0 0 0 0 -0.19012" material="dark"/>
            <geom name="HL" class="foot"/>
          </body>
        </body>
      </body>
      <body name="HR_hip" pos="-0.1745 -0.062 0">
        <inertial mass="0.55" pos="0.006 0.0067 0.0003" diaginertia="0.000395 0.000403 0.000447"/>
        <joint name="HR_HipX_joint" class="hip"/>
        <geom class="trim" type="cylinder" size="0.042" fromto="0 -0.03735 0 0 -0.07735 0"/>
        <body name="HR_thigh" pos="0 -0.09735 0">
          <inertial mass="0.86" pos="-0.0039 0.0146 -0.0251" diaginertia="0.00574 0.00496 0.00144"/>
          <joint name="HR_HipY_joint" class="thigh"/>
          <geom class="trim" type="cylinder" size="0.04" fromto="0 -0.018 0 0 0.018 0" material="shell"/>
          <geom type="capsule" size="0.017" fromto="0 0 -0.02 0 0 -0.195"/>
          <body name="HR_calf" pos="0 0 -0.2">
            <inertial mass="0.173" pos="0.00575 0 -0.13183" diaginertia="0.00103 0.00105 3.59e-05"/>
            <joint name="HR_Knee_joint" class="calf"/>
            <geom type="capsule" size="0.009" fromto="0 0 0 0 0 -0.19012" material="dark"/>
            <geom name="HR" class="foot"/>
          </body>
        </body>
      </body>
    </body>
  </worldbody>

  <actuator>
    <position name="FL_HipX" joint="FL_HipX_joint" class="hip"/>
    <position name="FL_HipY" joint="FL_HipY_joint" class="thigh"/>
    <position name="FL_Knee" joint="FL_Knee_joint" class="calf"/>
    <position name="FR_HipX" joint="FR_HipX_joint" class="hip"/>
    <position name="FR_HipY" joint="FR_HipY_joint" class="thigh"/>
    <position name="FR_Knee" joint="FR_Knee_joint" class="calf"/>
    <position name="HL_HipX" joint="HL_HipX_joint" class="hip"/>
    <position name="HL_HipY" joint="HL_HipY_joint" class="thigh"/>
    <position name="HL_Knee" joint="HL_Knee_joint" class="calf"/>
    <position name="HR_HipX" joint="HR_HipX_joint" class="hip"/>
    <position name="HR_HipY" joint="HR_HipY_joint" class="thigh"/>
    <position name="HR_Knee" joint="HR_Knee_joint" class="calf"/>
  </actuator>

  <keyframe>
    <!-- The targets lead the pose by as much as the robot's weight bends each servo. -->
    <key name="home" qpos="0 0 0.349 1 0 0 0 0 -0.65 1.3 0 -0.65 1.3 0 -0.65 1.3 0 -0.65 1.3"
      ctrl="0.06 -0.66 1.19 -0.06 -0.66 1.19 0.07 -0.66 1.17 -0.07 -0.66 1.17"/>
  </keyframe>
</mujoco>
