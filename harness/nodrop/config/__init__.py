"""What users write: units, topologies, profiles and settings."""
