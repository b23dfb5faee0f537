"""Rotations, cameras, meshes and the rasteriser. Axes: x right, y down, z away from the camera."""
