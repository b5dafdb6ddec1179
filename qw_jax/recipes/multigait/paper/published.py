"""The paper's own figures. It does not say which of its two robots they are for."""

SINGLE_GAITS = {
    f"{gait}-{hz}": (gait, hz)
    for gait, frequencies in {"walk": (0.8, 1.6), "trot": (1.2, 2.4), "gallop": (2.0, 3.2)}.items()
    for hz in frequencies
}
TABLE_2_CONTROLLERS = (*SINGLE_GAITS, "fsm", "multigait")
TABLE_2 = {
    "rmse_low_m_s": (0.1034, 0.0920, 0.0954, 0.0982, 0.0966, 0.0941, 0.1125, 0.0929),
    "rmse_medium_m_s": (0.3768, 0.1430, 0.1365, 0.0860, 0.0621, 0.0625, 0.0827, 0.0620),
    "rmse_high_m_s": (0.8916, 0.4997, 0.3042, 0.0880, 0.0760, 0.0500, 0.0650, 0.0522),
    "cot_avg": (0.7241, 0.4733, 0.6886, 0.6041, 0.5675, 0.4514, 0.4531, 0.4306),
    "success_fractal": (0.90, 0.95, 1.00, 1.00, 0.80, 0.85, 1.00, 1.00),
    "success_slope": (0.85, 0.85, 1.00, 1.00, 0.65, 0.70, 1.00, 1.00),
    "success_platforms": (0.80, 0.95, 1.00, 0.95, 0.70, 0.60, 0.75, 1.00),
    "success_gaps": (0.80, 0.80, 0.90, 1.00, 0.80, 0.80, 1.00, 0.95),
    "success_projectiles": (0.95, 1.00, 1.00, 1.00, 1.00, 1.00, 1.00, 1.00),
}
# Cost of transport at 0.375, 0.9 and 1.5 m/s.
TABLE_3 = {"multigait": (0.3551, 0.3803, 0.3937), "eg": (0.8059, 0.3936, 0.5841), "mpc": (2.2390, 0.7506, 0.5871)}
GOOD_AT_M_S = {"walk": 0.5, "trot": 1.5, "gallop": 2.25}  # "below 0.5", "up to 1.5" and "beyond 2.0"
