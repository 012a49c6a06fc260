"""A catalog on disk: segments, the manifest, and how they change."""
