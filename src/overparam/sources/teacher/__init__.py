"""A known rule that labels random inputs."""
