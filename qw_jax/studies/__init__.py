"""Sound: reading recordings, measuring their loudness, and synthesising footsteps."""
