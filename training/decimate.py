"""Mesh simplification that keeps a subset of the vertices, so that the morphable model's modes carry over."""

import heapq
from collections import Counter

import numpy as np

from enface.support.arrays import Floats, Indices, Mask, unit

EVENNESS = 0.004  # the cost of an edge's length, against that of leaving the surface


def boundary_edges(faces: Indices) -> Indices:
    """The directed edges (N, 2) that only one face uses."""
    edges = np.stack([faces, np.roll(faces, -1, axis=1)], axis=-1).reshape(-1, 2)
    uses = Counter(frozenset(edge) for edge in edges.tolist())
    return edges[[uses[frozenset(edge)] == 1 for edge in edges.tolist()]]


def decimate(vertices: Floats, triangles: Indices, kept: Mask, importance: Floats, target: int) -> Indices:
    """Collapse half-edges by quadric error (Garland and Heckbert, 1997) until `target` vertices remain."""
    faces: dict[int, list[int]] = dict(enumerate(triangles.tolist()))
    around: dict[int, set[int]] = {}
    for index, face in faces.items():
        for vertex in face:
            around.setdefault(vertex, set()).add(index)
    on_boundary = set(boundary_edges(triangles).ravel().tolist())
    homogeneous = np.column_stack([vertices, np.ones(len(vertices))])
    quadrics = _quadrics(vertices, triangles)

    def neighbours(vertex: int) -> set[int]:
        return {other for index in around[vertex] for other in faces[index]} - {vertex}

    def cost(gone: int, stays: int) -> float:
        error = homogeneous[stays] @ (quadrics[gone] + quadrics[stays]) @ homogeneous[stays]
        longest = ((vertices[list(neighbours(gone))] - vertices[stays]) ** 2).sum(axis=1).max()
        return float(importance[gone] * (error + EVENNESS * longest**2))

    def allowed(gone: int, stays: int) -> bool:
        shared = around[gone] & around[stays]
        if len(neighbours(gone) & neighbours(stays)) != len(shared):
            return False  # the surface would pinch
        if gone in on_boundary and len(shared) != 1:
            return False
        before = np.array([faces[index] for index in around[gone] - shared], int).reshape(-1, 3)
        after = np.where(before == gone, stays, before)
        return bool(((_normals(vertices[before]) * _normals(vertices[after])).sum(axis=1) > 0.6).all())

    heap = [(cost(a, b), a, b) for a in around if not kept[a] for b in neighbours(a)]
    heapq.heapify(heap)
    while len(around) > target:
        queued, gone, stays = heapq.heappop(heap)
        if gone not in around or stays not in around:
            continue
        if (current := cost(gone, stays)) > queued:
            heapq.heappush(heap, (current, gone, stays))
            continue
        if not allowed(gone, stays):
            continue
        for index in around.pop(gone):
            if stays in faces[index]:
                for vertex in set(faces.pop(index)) - {gone}:
                    around[vertex].discard(index)
            else:
                faces[index] = [stays if vertex == gone else vertex for vertex in faces[index]]
                around[stays].add(index)
        quadrics[stays] += quadrics[gone]
        for other in neighbours(stays):
            for a, b in ((stays, other), (other, stays)):
                if not kept[a]:
                    heapq.heappush(heap, (cost(a, b), a, b))
    return np.array(list(faces.values()))


def _normals(corners: Floats) -> Floats:
    return unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))


def _quadrics(vertices: Floats, triangles: Indices) -> Floats:
    normals = _normals(vertices[triangles])
    planes = np.column_stack([normals, -(normals * vertices[triangles[:, 0]]).sum(axis=1)])
    quadrics = np.zeros((len(vertices), 4, 4))
    for corner in triangles.T:
        np.add.at(quadrics, corner, planes[:, :, None] * planes[:, None, :])
    return quadrics
